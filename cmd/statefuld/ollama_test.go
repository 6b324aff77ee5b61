package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/internal/testkit"
)

// Ollama offers tools only to a model whose template, in its own syntax, uses them.
const ollamaTemplate = `{{ if .Tools }}<|im_start|>system
{{ .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
`

// startOllama runs a real Ollama in a home of its own, with a tiny model named m.
func startOllama(t *testing.T, model string, env ...string) string {
	addr, ollama := testkit.FreeAddr(t), testkit.Program(t, "ollama")
	server := testkit.NewProcess(t, addr, ollama, "serve")
	server.Env = append([]string{"OLLAMA_HOST=" + addr, "OLLAMA_NO_CLOUD=1"}, env...)
	server.Start()
	// Ollama's model runner is a process of its own, which would outlive a killed server.
	t.Cleanup(func() {
		server.Signal(os.Interrupt)
		server.Wait()
	})

	modelfile := fmt.Sprintf("FROM %s\nPARAMETER num_thread 1\nTEMPLATE \"\"\"%s\"\"\"\n", testkit.Path(t, "testdata", "models", model), ollamaTemplate)
	testkit.Must(t, os.WriteFile(filepath.Join(server.Dir, "Modelfile"), []byte(modelfile), 0o600))
	create := exec.CommandContext(t.Context(), ollama, "create", "m")
	create.Dir, create.Env = server.Dir, []string{"OLLAMA_HOST=" + addr, "HOME=" + server.Dir}
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return "http://" + addr + "/v1"
}

func TestDoctorOnOllama(t *testing.T) {
	t.Parallel()
	report, _ := runDoctor(t, startOllama(t, "tiny-think.gguf", "OLLAMA_CONTEXT_LENGTH=4096"))
	text := report.Text()
	if report.LongContext.Verdict != doctor.No || !strings.Contains(text, "OLLAMA_CONTEXT_LENGTH=65536") || !strings.Contains(report.Command, "--profile ollama") {
		t.Errorf("got:\n%s", text)
	}
}
