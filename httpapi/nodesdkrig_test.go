package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A nodeRun tells a script in testdata/sdks what to do, and how to call the server.
type nodeRun struct {
	Scenario string   `json:"scenario"`
	URL      string   `json:"url"`
	Inputs   []string `json:"inputs"`
	Stream   bool     `json:"stream"`
	Socket   bool     `json:"socket"`
	// History is "chained" by previous_response_id, "replayed" with store:false, or the SDK's "default".
	History string `json:"history"`
}

// A nodeReport is what the script saw during a run.
type nodeReport struct {
	Text, Reasoning string
	Calls           json.RawMessage // the arguments of each call of a tool
	Dropped         []string
	History         []string // the types of the items that the SDK would send next
	Error           string
}

// A nodeSDK collects runs, so that one Node process can play them all.
type nodeSDK struct {
	t         *testing.T
	node, dir string
	runs      []nodeRun
	checks    []func(nodeReport)
}

func newNodeSDK(t *testing.T) *nodeSDK {
	node, dir := testkit.NodeSDKs(t)
	return &nodeSDK{t: t, node: node, dir: dir}
}

// add queues a run against a server. Its check becomes a subtest.
func (s *nodeSDK) add(upstreamName, serverURL string, run nodeRun, check func(*testing.T, nodeReport)) {
	run.URL = serverURL + "/v1"
	name := fmt.Sprintf("%s/%s/%s,stream=%t,socket=%t", run.Scenario, upstreamName, run.History, run.Stream, run.Socket)
	s.runs = append(s.runs, run)
	s.checks = append(s.checks, func(report nodeReport) {
		s.t.Run(name, func(t *testing.T) {
			if report.Error != "" {
				t.Fatalf("the SDK threw %s", report.Error)
			}
			check(t, report)
		})
	})
}

// play runs the script, and then the checks.
func (s *nodeSDK) play(script string) {
	runs, err := json.Marshal(s.runs)
	testkit.Must(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), 4*testkit.Patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, s.node, script)
	cmd.Dir, cmd.Stdin, cmd.Stderr = s.dir, bytes.NewReader(runs), &stderr
	cmd.Env = []string{"OPENAI_AGENTS_DISABLE_TRACING=1"} // and none of the user's keys, base URLs or proxies
	stdout, err := cmd.Output()
	var reports []nodeReport
	if err != nil || json.Unmarshal(stdout, &reports) != nil || len(reports) != len(s.runs) {
		s.t.Fatalf("%s gave no report for each run: %v\n%s\n%s", script, err, stdout, &stderr)
	}
	for i, check := range s.checks {
		check(reports[i])
	}
}

// streamedAndNot returns a run for each way to keep the history, with and without streaming.
func streamedAndNot(socket bool, histories ...string) (runs []nodeRun) {
	for _, history := range histories {
		runs = append(runs, nodeRun{History: history, Socket: socket}, nodeRun{History: history, Socket: socket, Stream: true})
	}
	return runs
}
