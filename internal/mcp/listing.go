package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	listTimeout    = time.Minute
	maxPages       = 100
	maxTools       = 1000
	maxListing     = 2 << 20
	maxDescription = 16 << 10
)

// A listedTool is an entry of an mcp_list_tools item.
type listedTool struct {
	name, description string
	schema            rawjson.Value
	isReadOnly        bool
}

func readListedTool(entry rawjson.Value) listedTool {
	return listedTool{
		name: entry.Get("name").Str(), description: entry.Get("description").Str(), schema: objectSchema(entry.Get("input_schema")),
		isReadOnly: string(entry.Get("annotations", "read_only")) == "true",
	}
}

func (t listedTool) entry() rawjson.Value {
	return rawjson.Object{
		rawjson.Text("name", t.name), rawjson.Text("description", t.description), rawjson.Field("input_schema", t.schema),
		rawjson.Field("annotations", rawjson.Object{rawjson.Field("read_only", rawjson.Marshal(t.isReadOnly))}.Raw()),
	}.Raw()
}

// list asks the server for its tools, and returns those that the request allows.
func (c *connection) list(ctx context.Context) (listed []listedTool, _ *failure) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	f := c.use(ctx, func(ctx context.Context, session *sdk.ClientSession) (err error) {
		listed, err = c.listPages(ctx, session)
		return err
	})
	return listed, f
}

func (s *server) listPages(ctx context.Context, session *sdk.ClientSession) ([]listedTool, error) {
	var listed []listedTool
	seen, size, cursor := map[string]bool{"": true}, 0, ""
	for range maxPages {
		page, err := session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			t := listedTool{name: tool.Name, isReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint}
			if seen[t.name] || !s.allowed.has(t) {
				continue
			}
			t.description, t.schema = s.clean(tool.Description, maxDescription), s.schemaOf(tool)
			seen[t.name], listed = true, append(listed, t)
			if size += len(t.name) + len(t.description) + len(t.schema); size > maxListing || len(listed) > maxTools {
				return nil, fmt.Errorf("it has more than %d tools or %d bytes of them; name those that you need in allowed_tools", maxTools, maxListing)
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return listed, nil
		}
	}
	return nil, fmt.Errorf("its list has more than %d pages", maxPages)
}

func (s *server) schemaOf(tool *sdk.Tool) rawjson.Value {
	schema, _ := json.Marshal(s.scrubSchema(tool.InputSchema, false)) // It was read from JSON.
	return objectSchema(schema)
}

func objectSchema(schema rawjson.Value) rawjson.Value {
	if schema.Kind() != '{' {
		return rawjson.Value(`{"type":"object","properties":{}}`)
	}
	return schema
}

// freeKeywords are where a schema can repeat a credential. Its other strings are names, which must stay as they are.
var freeKeywords = []string{"description", "title", "default", "examples", "const", "enum"}

func (s *server) scrubSchema(value any, isFree bool) any {
	switch value := value.(type) {
	case string:
		if isFree {
			return s.secrets.Scrub(value)
		}
	case []any:
		for i, element := range value {
			value[i] = s.scrubSchema(element, isFree)
		}
	case map[string]any:
		for keyword, member := range value {
			value[keyword] = s.scrubSchema(member, slices.Contains(freeKeywords, keyword) || isFree && !isSchema(value))
		}
	}
	return value
}

// isSchema tells a parameter that happens to be named like a keyword, such as "title", from that keyword's value.
func isSchema(object map[string]any) bool { return object["type"] != nil || object["$ref"] != nil }
