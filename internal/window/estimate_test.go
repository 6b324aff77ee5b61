package window

import (
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestLogprobsCostNoTokens(t *testing.T) {
	item := func(entries int) rawjson.Value {
		return rawjson.Value(`{"content":[{"text":"a","logprobs":[` + strings.Repeat(`{"token":"a"},`, entries) + `{}]}]}`)
	}
	if few, many := estimateItem(item(0)), estimateItem(item(100)); few != many {
		t.Errorf("%d tokens became %d", few, many)
	}
}
