package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestCodexRunsMendedCalls(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up := testkit.NewUpstream(t)
		up.Then(testkit.Stream(testkit.Events(
			testkit.Call("a", "exec_command", `{"cmd":"echo 2.0 > echoed","login":false,"yield_time_ms":5000.0}`),
			testkit.Call("b", "apply_patch", `{"patch":"*** Begin Patch ***\n*** Add File: patched\n+2.0\n*** End Patch ***"}`),
		)...))
		up.Always(testkit.Say("done"))
		o.Model = "gpt-5.5" // Codex offers this model apply_patch as a custom tool.
		o.Start(t, startServer(t, "--upstream", up.URL, "--profile", "native").URL+"/v1").Say("make them")
		for _, name := range []string{"echoed", "patched"} {
			if text, err := os.ReadFile(filepath.Join(o.Dir, name)); string(text) != "2.0\n" {
				t.Errorf("%s has %q: %v", name, text, err)
			}
		}
	})
}

func TestOtherClientsGetCallsAsTheyWere(t *testing.T) {
	t.Parallel()
	const arguments = `{"wait":5000.0}`
	up := testkit.NewUpstream(t)
	up.Always(testkit.Stream(testkit.Events(testkit.Call("a", "f", arguments))...))
	reply := startServer(t, "--upstream", up.URL).client("k").Do("POST", "/v1/responses", `{"model":"m","input":"go","tools":[{"type":"function","name":"f"}]}`)
	if got := reply.Body.Get("output").First().Get("arguments").Str(); got != arguments {
		t.Errorf("got %s", reply.Body)
	}
}
