package delta_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

var update = flag.Bool("update", false, `rewrite the "<" lines in testdata/timelines`)

// TestTimelines plays the timelines in testdata/timelines. A timeline shows not only
// what the client gets, but also after which of the upstream's events:
//
//	== what the timeline shows
//	> output_text.delta 0 "delta":"Hi"
//	< added message
//	< delta "Hi"
//
// A ">" line is an upstream event: its type after "response.", its output_index
// or "-" for none, and its other members. "> raw" is followed by an event's data
// as it is, and "> end" closes the upstream's stream. The "<" lines are what the
// client gets next. They leave out the events of parts, which [testkit.Turn.Check] checks.
//
// To add a timeline, write its ">" lines, run the test with -update, and read the result.
func TestTimelines(t *testing.T) {
	files, err := filepath.Glob("testdata/timelines/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no timelines: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) { playTimelineFile(t, file) })
	}
}

func playTimelineFile(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	testkit.Must(t, err)
	timelines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), "\n\n")
	for i, want := range timelines {
		title, _, _ := strings.Cut(strings.TrimPrefix(want, "== "), "\n")
		t.Run(title, func(t *testing.T) {
			timelines[i] = playTimeline(t, want)
			if timelines[i] != want && !*update {
				t.Errorf("got\n%s\n\nwant\n%s", timelines[i], want)
			}
		})
	}
	if *update {
		testkit.Must(t, os.WriteFile(file, []byte(strings.Join(timelines, "\n\n")+"\n"), 0o600))
	}
}

// A player runs one timeline, and writes it out again with what the client got.
type player struct {
	stream *delta.Stream
	turn   testkit.Turn
	lines  []string
}

func playTimeline(t *testing.T, timeline string) string {
	p := &player{stream: delta.NewStream(delta.Options{}, delta.StepOptions{Raise: raiseByName})}
	p.turn.Add(p.stream.Push([]byte(`{"type":"response.created"}`))...)
	for line := range strings.SplitSeq(timeline, "\n") {
		if strings.HasPrefix(line, "<") {
			continue
		}
		p.lines = append(p.lines, line)
		if line == "> end" {
			p.receive(p.stream.End())
		} else if event, isEvent := strings.CutPrefix(line, "> "); isEvent {
			p.receive(p.stream.Push(expandEvent(event)))
		}
	}
	result := p.finish()
	testkit.Must(t, p.turn.Check(slices.Contains(result.Repairs, "final_text_differs") || slices.Contains(result.Repairs, "repeated_arguments")))
	return strings.Join(p.lines, "\n")
}

// raiseByName stands for a client that offered three tools in forms that the upstream lacks.
func raiseByName(call []byte) []byte {
	arguments := rawjson.Value(call).Get("arguments")
	switch rawjson.Value(call).Get("name").Str() {
	case "files__read":
		return fmt.Appendf(nil, `{"type":"function_call","name":"read","namespace":"files","arguments":%s}`, arguments)
	case "as_custom":
		return fmt.Appendf(nil, `{"type":"custom_tool_call","name":"patch","input":%s}`, arguments)
	case "as_shell":
		return fmt.Appendf(nil, `{"type":"local_shell_call","action":%s}`, arguments)
	}
	return call
}

func expandEvent(short string) []byte {
	name, rest, _ := strings.Cut(short, " ")
	if name == "raw" {
		return []byte(rest)
	}
	members := []string{`"type":"response.` + name + `"`}
	index, others, _ := strings.Cut(rest, " ")
	if index != "" && index != "-" {
		members = append(members, `"output_index":`+index)
	}
	if others != "" {
		members = append(members, others)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

func (p *player) note(format string, args ...any) {
	p.lines = append(p.lines, strings.TrimSpace("< "+fmt.Sprintf(format, args...)))
}

func (p *player) receive(events [][]byte) {
	p.turn.Add(events...)
	for _, data := range events {
		e := rawjson.Value(data)
		switch name := strings.TrimPrefix(e.Get("type").Str(), "response."); {
		case name == "output_item.added":
			p.note("added %s", describeItem(e.Get("item")))
		case name == "output_item.done":
			p.note("done %s", describeItem(e.Get("item")))
		case strings.HasSuffix(name, ".delta"):
			p.note("delta %s %s", e.Get("delta"), bytes.TrimPrefix(e.Get("logprobs"), []byte("[]")))
		case !strings.HasSuffix(name, ".done") && !strings.HasSuffix(name, "_part.added"):
			p.note("%s", name)
		}
	}
}

// finish notes how the response ended, and the items that are stored otherwise than they were streamed.
func (p *player) finish() delta.Result {
	result := p.stream.Result(time.Unix(1, 0))
	p.turn.Add(p.stream.Terminal(time.Unix(1, 0))...)
	for i, streamed := range p.turn.Items() {
		if stored := result.Output[i].JSON; !bytes.Equal(stored, streamed) {
			p.note("stored %s", describeItem(stored))
		}
	}
	p.note("%s %s%s", result.Status, rawjson.Value(result.Outcome).Get("incomplete_details", "reason").Str(), result.Message)
	p.note("repairs %s", strings.Join(result.Repairs, " "))
	return result
}

// describeItem writes an item without its id, its empty members and its usual status.
func describeItem(item rawjson.Value) string {
	words := []string{item.Get("type").Str()}
	for name, value := range item.Members() {
		if !goesWithoutSaying(item, string(name), value) {
			words = append(words, string(name)+"="+emptyLists.Replace(string(value)))
		}
	}
	return strings.Join(words, " ")
}

func goesWithoutSaying(item rawjson.Value, name string, value rawjson.Value) bool {
	if name == "status" && !isHostedItem(item) {
		return value.Str() == wire.Completed || value.Str() == wire.InProgress
	}
	return name == "type" || name == "id" || name == "role" || value.Blank()
}

var emptyLists = strings.NewReplacer(`,"annotations":[]`, "", `,"logprobs":[]`, "")
