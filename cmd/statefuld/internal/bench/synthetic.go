package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Sizes that Codex has, in bytes, for a model that it does not know.
const (
	// ToolsSize is that of the tool definitions of Codex 0.177.
	ToolsSize    = 16_737
	oldToolsSize = 20_617 // of Codex 0.144
	promptSize   = 21_000
	preambleSize = 3_000 // skills, permissions and the environment
	metadataSize = 1_200
)

// Synthetic returns a thread like one of Codex 0.177: a task, so many tool calls
// with outputs of a size, and an answer. A thought of a size comes before each call.
func Synthetic(calls, outputSize, thoughtSize, toolsSize int) *Thread {
	w := newWriter()
	t := &Thread{Fields: codexFields(w, toolsSize), Prewarm: []rawjson.Value{message("developer", w.prose(promptSize))}}
	input := []rawjson.Value{message("developer", w.prose(preambleSize)), message("user", w.prose(200))}
	for range calls {
		id := rawjson.Text("call_id", fmt.Sprintf("call_%016x", w.random.Uint64()))
		arguments := rawjson.Object{rawjson.Text("cmd", "cat "+w.word()+"/"+w.word()+".go")}.Raw()
		call := rawjson.Object{rawjson.Text("type", wire.FunctionCall), id, rawjson.Text("name", "exec_command"), rawjson.Text("arguments", string(arguments))}
		t.Steps = append(t.Steps, Step{Input: input, Output: append(thought(w.prose(thoughtSize)), call.Raw())})
		input = []rawjson.Value{rawjson.Object{rawjson.Text("type", wire.FunctionCallOutput), id, rawjson.Text("output", w.code(outputSize))}.Raw()}
	}
	t.Steps = append(t.Steps, Step{Input: input, Output: []rawjson.Value{message("assistant", w.prose(400))}})
	return t
}

// thought returns no item for an empty text.
func thought(text string) []rawjson.Value {
	if text == "" {
		return nil
	}
	return []rawjson.Value{fmt.Appendf(nil, `{"type":"reasoning","summary":[{"type":"summary_text","text":%s}]}`, rawjson.Quote(text))}
}

func message(role, text string) rawjson.Value {
	return wire.FullForm(rawjson.Object{rawjson.Text("role", role), rawjson.Text("content", text)}.Raw(), "").Object().Without("id", "status").Raw()
}

// codexFields returns stand-ins for what Codex sends with every request.
func codexFields(w *writer, toolsSize int) rawjson.Object {
	const perTool, overhead = 1000, len(`{"type":"function","name":"tool_000","description":"","parameters":{"type":"object"}},`)
	var tools []rawjson.Value
	for left := toolsSize; left > overhead; left -= perTool {
		tools = append(tools, fmt.Appendf(nil, `{"type":"function","name":"tool_%03d","description":%s,"parameters":{"type":"object"}}`,
			len(tools), rawjson.Quote(w.prose(min(left, perTool)-overhead))))
	}
	return rawjson.Object{
		rawjson.Text("model", "bench"), rawjson.Field("stream", rawjson.Value("true")), rawjson.Field("store", rawjson.Value("false")),
		rawjson.Field("tools", rawjson.Array(tools...)), rawjson.Field("client_metadata", rawjson.Object{rawjson.Text("turn", w.prose(metadataSize))}.Raw()),
	}
}

// A writer makes up text that deflate shrinks about as much as it does real
// source code: a repeated line would flatter it. The text is the same every time.
type writer struct {
	random *rand.Rand
	rank   *rand.Zipf
	words  []string
}

func newWriter() *writer {
	w := &writer{random: rand.New(rand.NewPCG(1, 2)), words: make([]string, 5000)}
	w.rank = rand.NewZipf(w.random, 1.15, 2, uint64(len(w.words)-1))
	syllables := strings.Fields("re con de in ter ad er on st at al or en ti ne ar se co le ma pro ex po is ur lo mi wri ha bu ke qu fi sh ve ck ty pe nd gu")
	for i := range w.words {
		for range 1 + w.random.IntN(2) + min(i/20, 2) {
			w.words[i] += syllables[w.random.IntN(len(syllables))]
		}
	}
	return w
}

func (w *writer) word() string { return w.words[w.rank.Uint64()] }

func (w *writer) prose(size int) string { return w.fill(size, "_ _ _ _ _, _ _ _. ", "_ _ _ _ _ _ _. ") }

func (w *writer) code(size int) string {
	return w.fill(size, "// _ _ _ _ _ _ _ _\n", "// _ _ _ _ _ _.\n", "func (_ *_) _(_ _) error {\n", "\t_ := _._(_, \"_\")\n",
		"\tif _ != nil {\n\t\treturn _._(_)\n\t}\n", "\t_._ = append(_._, _)\n", "\treturn _\n}\n\n")
}

// fill writes random lines, with a word for each underscore.
func (w *writer) fill(size int, lines ...string) string {
	var b strings.Builder
	for b.Len() < size {
		for _, c := range lines[w.random.IntN(len(lines))] {
			if c == '_' {
				b.WriteString(w.word())
			} else {
				b.WriteRune(c)
			}
		}
	}
	return b.String()[:size]
}
