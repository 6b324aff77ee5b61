package prefix

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// history makes an item of each word. One in capitals is an answer.
func history(words string) (items []wire.Item) {
	for word := range strings.FieldsSeq(words) {
		role := map[bool]string{true: "assistant", false: "user"}[word == strings.ToUpper(word)]
		items = append(items, wire.Item{JSON: fmt.Appendf(nil, `{"role":%q,"content":%q}`, role, word)})
	}
	return items
}

func prompt(fields, words string) Prompt {
	return Prompt{Model: "m", Fields: rawjson.Value(fields).Object(), Items: history(words)}
}

func (m *Memory) turn(place Place, prompts ...Prompt) string {
	w := m.Watch(place)
	for _, p := range prompts {
		w.Note(p)
	}
	return w.Changed()
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func child(parent, response string) Place { return Place{Parent: parent, Response: response} }

var resending = Place{Thread: "t", Resends: true}

func TestOnlyFieldsThatTouchACacheCount(t *testing.T) {
	for fields, changed := range map[string]string{
		`{"instructions":"a","tools":[{}]}`:                                         Instructions,
		`{"tools":[{}],"tool_choice":"none"}`:                                       Tools,
		`{"reasoning":{"effort":"low"}}`:                                            Settings,
		`{"text":{"format":{"type":"json_object"}}}`:                                Settings,
		`{"prompt_cache_key":"k"}`:                                                  Settings,
		`{"temperature":1,"max_output_tokens":9,"client_metadata":{"a":"b"}}`:       "",
		`{"reasoning":{"summary":"auto"},"include":["x"],"metadata":{}}`:            "",
		`{"tools":[],"instructions":null,"tool_choice":"auto"}`:                     "",
		`{"text":{"format":{"type":"text"}},"parallel_tool_calls":true,"user":"u"}`: "",
	} {
		var m Memory
		want(t, m.turn(child("", "1"), prompt(`{}`, "a")), "")
		want(t, fields+m.turn(child("1", "2"), prompt(fields, "a A b")), fields+changed)
		want(t, m.turn(child("2", "3"), prompt(fields, "a A b B c")), "")
	}
}

func TestAChain(t *testing.T) {
	var m Memory
	const other = `{"tools":[{}]}`
	want(t, m.turn(child("unseen", "1"), prompt(`{}`, "a A b")), "")
	want(t, m.turn(child("1", "2"), prompt(other, "a A b B c")), Tools)
	want(t, m.turn(child("1", "retry"), prompt(other, "a A b B c")), "")
	want(t, m.turn(child("1", "branch"), prompt(`{}`, "a A b B d")), "")
	want(t, m.turn(Place{Tenant: "other", Parent: "1"}, prompt(other, "x")), "")
	want(t, m.turn(child("2", "prewarm")), "")
	want(t, m.turn(child("prewarm", "cut"), prompt(other, "b B c C d")), Items)

	same, fallback, found := prompt(other, "b B c C d D e"), prompt(other, "b B c C d D e"), prompt(other, "b B c C d D e")
	fallback.Model, found.Functions = "n", 1
	want(t, m.turn(child("cut", "3"), same, fallback), Model)
	want(t, m.turn(child("cut", "4"), found), Tools)
}

func TestAThreadThatIsSentAgain(t *testing.T) {
	for words, changed := range map[string]string{
		"a A b B c":         "", // a retry
		"a A b B c C d":     "",
		"a A x":             "", // a branch
		"a A b B x y":       "",
		"a A x B c C d":     Items,
		"x A b B c C d":     Items,
		"a b c summary":     Items,
		"summary A summary": Items,
	} {
		var m Memory
		for _, earlier := range []string{"a", "a A b", "a A b B c"} {
			want(t, m.turn(resending, prompt(`{}`, earlier)), "")
		}
		want(t, m.turn(Place{Thread: "sub-agent", Resends: true}, prompt(`{"instructions":"i"}`, "task")), "")
		want(t, m.turn(Place{Tenant: "other", Thread: "t", Resends: true}, prompt(`{"instructions":"i"}`, "x")), "")
		want(t, words+m.turn(resending, prompt(`{}`, words)), words+changed)
	}
}

func TestItemsMayComeBackInAnotherForm(t *testing.T) {
	for _, place := range []Place{resending, {Thread: "conversation"}} {
		var m Memory
		first := prompt(`{}`, "a A b")
		first.Items[1].JSON = []byte(`{"id":"msg_1","status":"completed","role":"assistant","content":[{"type":"output_text","text":"A"}]}`)
		m.turn(place, first)
		want(t, m.turn(place, prompt(`{}`, "a A b B c")), "")
	}
}

func TestAChangeThatAnotherReplicaSawIsNotToldAgain(t *testing.T) {
	var m Memory
	m.turn(resending, prompt(`{}`, "a"))
	want(t, m.turn(resending, prompt(`{"instructions":"i"}`, "a A b B c")), "")
	want(t, m.turn(resending, prompt(`{}`, "a A b B c C D d")), Instructions)
}

func TestTheThreadDoesNotGoOnFromAnAside(t *testing.T) {
	var m Memory
	const tools = `{"tools":[{}]}`
	aside := prompt(`{}`, "a A summarize")
	aside.IsAside = true
	m.turn(resending, prompt(tools, "a"))
	want(t, m.turn(resending, aside), Tools)
	want(t, m.turn(resending, prompt(tools, "summary b")), Items)
}

func TestMemoryIsBounded(t *testing.T) {
	var m Memory
	want(t, m.turn(Place{}, prompt(`{}`, "a")), "")
	if m.marks != nil {
		t.Error("a turn of no thread was kept")
	}
	for i := range maxMarks + 9 {
		m.turn(child("", fmt.Sprint(i)), Prompt{})
	}
	if m.marks.Len() != maxMarks {
		t.Errorf("%d marks", m.marks.Len())
	}
}

// BenchmarkTurn adds a step to a thread of 10 MiB, in items of 4 KiB.
func BenchmarkTurn(b *testing.B) {
	text := strings.Repeat("x", 4096)
	items := history(strings.Repeat(text+" "+strings.ToUpper(text)+" ", 1280) + "a")
	longer := slices.Concat(items, history("A "+text))
	tool := `{"type":"function","name":"f","description":"` + text[:900] + `"}`
	for _, tools := range []int{1, 170} {
		fields := rawjson.Value(`{"tools":[` + strings.Repeat(tool+",", tools-1) + tool + `]}`).Object()
		for name, place := range map[string]Place{"chain": child("1", "2"), "unseen": child("0", "2"), "resent": resending} {
			b.Run(fmt.Sprint(name, "/tools=", tools), func(b *testing.B) {
				var m Memory
				first := m.Watch(Place{Response: "1", Thread: "t", Resends: true})
				first.Note(Prompt{Fields: fields, Items: items})
				for b.Loop() {
					first.keep(key{thread: "t"}, first.last)
					if changed := m.turn(place, Prompt{Fields: fields, Items: longer}); changed != "" {
						b.Fatal(changed)
					}
				}
			})
		}
	}
}
