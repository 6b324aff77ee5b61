package messages

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// blocksOf returns the blocks of a body's messages without their markers, and the
// number of blocks up to each marker. It fails on what a strict server refuses.
func blocksOf(t fataler, body rawjson.Value) (blocks []string, markers []int) {
	var waiting []string
	role, used := "", map[string]bool{}
	for m := range body.Get("messages").Elements() {
		previous := role
		role = m.Get("role").Str()
		if role == previous || previous == "" && role != userRole {
			t.Fatalf("%s is out of turn in %s", m, body)
		}
		for block := range m.Get("content").Elements() {
			switch kind, id := block.Get("type").Str(), block.Get("id").Str(); {
			case role == userRole && len(waiting) > 0 && block.Get("tool_use_id").Str() == waiting[0]:
				waiting = waiting[1:]
			case role == userRole && len(waiting) > 0, kind == "tool_result", used[id],
				kind == "text" && strings.TrimSpace(block.Get("text").Str()) == "":
				t.Fatalf("%s is not allowed in %s", block, body)
			case kind == "tool_use":
				waiting, used[id] = append(waiting, id), true
			}
			blocks = append(blocks, role+string(block.Object().Without(markerField).Raw()))
			if block.Get(markerField) != nil {
				markers = append(markers, len(blocks))
			}
		}
	}
	if role != userRole || len(waiting) > 0 || len(markers) > 2 || !slices.Contains(markers, len(blocks)) {
		t.Fatalf("the end or the markers are wrong in %s", body)
	}
	return blocks, markers
}

func withOurID(item string, position int) string {
	return string(rawjson.Value(item).Object().With(rawjson.Text("id", wire.NewID(wire.Stored).Item(wire.Message, position))).Raw())
}

func TestEveryTurnReadsAllThatTheLastOneWrote(t *testing.T) {
	testkit.Property(t, 300, func(t *rapid.T) {
		encoder, items := newEncoder("plain"), values(testkit.User("go"))
		var written []string
		for turn := range 6 {
			request := requestOf("", items)
			body := bodyOf(t, encoder, request)
			if fresh := bodyOf(t, newEncoder("plain"), request); !bytes.Equal(body, fresh) {
				t.Fatalf("cached %s\n fresh %s", body, fresh)
			}
			blocks, markers := blocksOf(t, body)
			if turn > 0 && (markers[0] != len(written) || !slices.Equal(blocks[:len(written)], written)) {
				t.Fatalf("%s has no marker after %s", body, written)
			}
			written = blocks

			answer := []string{thinkingItem("hm", "S")}
			if rapid.Bool().Draw(t, "says something") {
				answer = append(answer, testkit.Assistant("on it"))
			}
			var added []string
			for i := range rapid.IntRange(0, 3).Draw(t, "calls") {
				answer, added = append(answer, testkit.Call(fmt.Sprint(i), "f", "{}")), append(added, testkit.Output(fmt.Sprint(i), "ok"))
			}
			for _, item := range answer {
				items = append(items, rawjson.Value(withOurID(item, len(items))))
			}
			more := rapid.SliceOfN(rapid.SampledFrom([]string{testkit.User("u"), testkit.Assistant("example")}), 0, 4).Draw(t, "more")
			items = append(items, values(slices.Concat(added, more, []string{testkit.User("next")})...)...)
		}
	})
}

func TestAnyHistoryIsLegalAndCachedAsItIsFresh(t *testing.T) {
	item := rapid.SampledFrom([]string{
		testkit.User("u"), testkit.User(" "), testkit.Assistant("a"), testkit.Assistant("\n"), `{"role":"developer","content":"d"}`,
		thinkingItem("hm", "S"), testkit.Call("a", "f", "{}"), testkit.Call("b.c", "f", "{"), testkit.Output("a", ""), testkit.Output("b.c", "ok"),
		userPart(`{"type":"input_image","image_url":"https://h/a.png"}`), withOurID(testkit.Assistant("ours"), 1),
	})
	testkit.Property(t, 1000, func(t *rapid.T) {
		encoder, items := newEncoder("plain"), values(rapid.SliceOfN(item, 0, 14).Draw(t, "items")...)
		set := rapid.SampledFrom([]adapt.Set{nil, {{Rule: adapt.AlternateRoles}}}).Draw(t, "adaptations")
		for range 6 {
			request := requestOf("", items[:rapid.IntRange(0, len(items)).Draw(t, "length")])
			request.Adapt = set
			cached, _ := blocksOf(t, bodyOf(t, encoder, request))
			if fresh, _ := blocksOf(t, bodyOf(t, newEncoder("plain"), request)); !slices.Equal(cached, fresh) {
				t.Fatalf("cached %s\n fresh %s", cached, fresh)
			}
		}
	})
}

// Codex uploads its history without the ids of some items.
func TestCodexIsMarkedBeforeItsLastStep(t *testing.T) {
	request := requestOf("", values(testkit.User("1"), withOurID(testkit.Assistant("2"), 1), testkit.User("3"), testkit.Assistant("4"), testkit.User("5")))
	request.OnlyModelsAnswer = true
	if _, markers := blocksOf(t, bodyOf(t, newEncoder("plain"), request)); !slices.Equal(markers, []int{3, 5}) {
		t.Errorf("the markers are after blocks %v", markers)
	}
}

func BenchmarkEncodeTurn(b *testing.B) {
	for _, size := range []int{100 << 10, 1 << 20, 10 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			const outputSize = 4 << 10
			encoder, items := newEncoder("plain"), values(testkit.User("go"))
			for i := range size / outputSize {
				id := fmt.Sprint("call_", i)
				items = append(items, values(testkit.Call(id, "f", `{"cmd":"ls"}`), testkit.Output(id, strings.Repeat("x", outputSize)))...)
			}
			request := requestOf(shellTool, items)
			bodyOf(b, encoder, request)
			for b.Loop() {
				_, err := encoder.Encode(request)
				testkit.Must(b, err)
			}
		})
	}
}
