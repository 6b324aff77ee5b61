package tools

import (
	"bytes"
	"crypto/sha256"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// References can multiply a schema, and a request can have thousands of schemas. These
// bound the bytes that rewriting copies, and with them its time and the size of its result.
const (
	ownCopies    = 4       // A schema may copy this many times its own size, which is enough for most.
	sharedBytes  = 1 << 20 // The schemas of a request that need more have this much between them.
	requestBytes = 4 << 20 // Both of those end when the request has copied this much.
	frugalCopies = 2       // A schema that runs out gets a frugal rewriter, with this many times its size.

	worthCaching = 64 << 10 // bytes copied for one request
)

// A schemaBudget is what the schemas of one request have copied so far. They draw on it
// in order, so a tool that is found in a later turn changes none before it.
type schemaBudget struct{ shared, total int }

// rewrite returns a schema in the form nearest to what strict servers take that the budget allows.
func (b *schemaBudget) rewrite(schema rawjson.Value) rawjson.Value {
	own := ownCopies * len(schema)
	allowed := min(own+sharedBytes-b.shared, requestBytes-b.total)
	full := schemaRewriter{original: schema, left: allowed}
	rewritten := full.rewrite()
	copied := allowed - max(0, full.left)
	b.shared, b.total = b.shared+max(0, copied-own), b.total+copied
	if rewritten == nil {
		frugal := schemaRewriter{original: schema, left: frugalCopies * len(schema), frugal: true, flattened: map[string]bool{}}
		rewritten = frugal.rewrite()
	}
	if rewritten == nil {
		rewritten, _ = withObjectRoot(schema)
	}
	return rewritten
}

// A SchemaCache keeps rewritten schemas, for as long as it likes.
type SchemaCache interface {
	// Schemas returns nil for a key that it does not have.
	Schemas(key string) []rawjson.Value
	KeepSchemas(key string, schemas []rawjson.Value)
}

// RewriteSchemas replaces the parameters of all the tools with ones that strict
// servers take. A request is written again for each adaptation that is considered and for
// each fallback, so a result that was costly is cached under a digest of the schemas.
func (s *Set) RewriteSchemas(cache SchemaCache, tenant string) {
	var schemas []*rawjson.Value
	digest := sha256.New()
	for i := range s.all {
		schema := &s.all[i].Parameters
		mended, isComposed := withObjectRoot(*schema)
		if len(*schema) <= maxSchemaSize && (isComposed || mayNeedCleaning(mended)) {
			schemas = append(schemas, schema)
			digest.Write(*schema)
		} else {
			*schema = mended
		}
	}
	if len(schemas) == 0 {
		return
	}
	key := string(digest.Sum(nil)) + tenant
	if known := cache.Schemas(key); known != nil {
		for i, schema := range schemas {
			*schema = known[i]
		}
		return
	}
	var budget schemaBudget
	for _, schema := range schemas {
		*schema = budget.rewrite(*schema)
	}
	if budget.total >= worthCaching {
		var kept []rawjson.Value
		for _, schema := range schemas {
			kept = append(kept, bytes.Clone(*schema)) // An unchanged one would keep its request alive.
		}
		cache.KeepSchemas(key, kept)
	}
}
