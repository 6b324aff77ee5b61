package wire

import "github.com/statefuld/statefuld/internal/rawjson"

// partDefaults has the fields that a client may leave out of a part, but which
// the SDKs require when the part is listed.
var partDefaults = map[string]rawjson.Object{
	"input_image": {rawjson.Text("detail", "auto")},
	"output_text": {rawjson.Field("annotations", rawjson.Value("[]"))},
}

// withFullParts returns an item whose parts have their required fields.
func withFullParts(item rawjson.Object) rawjson.Object {
	for _, list := range []string{"content", "output"} {
		var parts []rawjson.Value
		for part := range item.Get(list).Elements() {
			parts = append(parts, withDefaults(part, partDefaults[part.Get("type").Str()]))
		}
		if parts != nil {
			item = item.With(rawjson.Field(list, rawjson.Array(parts...)))
		}
	}
	return item
}
