package httpapi

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestToolCredentialsOnlyGoUpstream(t *testing.T) {
	const (
		mcp   = `{"type":"mcp","server_label":"kept","authorization":"SECRET","headers":{"X-Key":"SECRET"}}`
		tools = `"tools":[` + mcp + `,{"type":"namespace","name":"n","tools":[` + mcp + `]}]`
		items = `[{"type":"additional_tools","role":"developer",` + tools + `},{"role":"user","content":"x"}]`
	)
	path := filepath.Join(t.TempDir(), "state.db")
	r := newRig(t, config{store: path})
	c := r.client()
	request := `{"model":"m","input":` + items + `,` + tools + `,"tool_choice":{"type":"allowed_tools","mode":"auto",` + tools + `}}`
	made := c.Do(http.MethodPost, "/responses", request).Body
	if sent := r.up.Last().Body; strings.Count(string(sent), "SECRET") != strings.Count(request, "SECRET") {
		t.Errorf("the upstream got %s", sent)
	}
	conversation := c.Do(http.MethodPost, "/conversations", `{"items":`+items+`}`).Body.Get("id").Str()
	file, err := os.ReadFile(path)
	testkit.Must(t, err)
	for where, text := range map[string][]byte{
		"the response": made, "the file": file,
		"its input":        c.Do(http.MethodGet, "/responses/"+made.Get("id").Str()+"/input_items", "").Body,
		"the conversation": c.Do(http.MethodGet, "/conversations/"+conversation+"/items", "").Body,
	} {
		if bytes.Contains(text, []byte("SECRET")) || !bytes.Contains(text, []byte("kept")) {
			t.Errorf("%s has the credentials, or lacks the tool: %.500q", where, text)
		}
	}
}
