package lower

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestToolsFoundOverManyTurnsAreBounded(t *testing.T) {
	half := &piece{tools: make([]tools.Tool, wire.MaxFoundTools/2)}
	if _, err := toolItemsIn([]*piece{half, half}); err != nil {
		t.Error(err)
	}
	if _, err := toolItemsIn([]*piece{half, half, half}); err == nil || wire.AsError(err).Code != wire.CodeOverflow {
		t.Errorf("got %v", err)
	}
}

func TestSchemasCountTowardsTheCachesLimit(t *testing.T) {
	cache, schemas := NewCache(6), []rawjson.Value{rawjson.Value("{}"), rawjson.Value("{}")}
	cache.KeepSchemas("old", schemas)
	cache.KeepSchemas("new", schemas)
	if older, newer := cache.Schemas("old"), cache.Schemas("new"); older != nil || len(newer) != 2 {
		t.Errorf("the cache has %s and %s", older, newer)
	}
}
