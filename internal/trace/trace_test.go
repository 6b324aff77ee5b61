package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%.3000s", word, text)
		}
	}
}

func wantNone(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%.3000s", word, text)
		}
	}
}

func user(text string) string {
	return fmt.Sprintf(`{"role":"user","content":%s}`, rawjson.Quote(text))
}

// tapOf returns the tap of a call that sent these fields and items.
func tapOf(fields string, items ...string) *Tap {
	var body, list rawjson.Body
	body.Open(rawjson.Value(fields).Object(), "input")
	for _, item := range items {
		list.Entry("")
		list.Raw([]byte(item))
	}
	body.Close(&list)
	tap := NewTap()
	tap.Request, tap.Fields = &body, rawjson.Value(fields).Object()
	return tap
}

// shown returns all that is printed of a recording once it has been stored.
func shown(t *testing.T, r *Recording) string {
	t.Helper()
	dir := t.TempDir()
	must(t, folderIn(dir).write(r.finish(nil)))
	var out strings.Builder
	must(t, Show(&out, dir, Last, true))
	return out.String()
}

func TestLastLeadsToTheTurnsBeforeIt(t *testing.T) {
	dir := t.TempDir()
	for n := range 5 {
		must(t, folderIn(dir).write(&Turn{Ended: time.Unix(int64(n), 0), RequestID: fmt.Sprint("req_turn", n+2), Outcome: "completed"}))
	}
	var last, named strings.Builder
	must(t, Show(&last, dir, Last, false))
	summary, earlier, _ := strings.Cut(last.String(), "Earlier turns")
	wantWords(t, summary, "req_turn6")
	wantWords(t, earlier, "req_turn5", "req_turn4", "req_turn3")
	wantNone(t, earlier, "req_turn6", "req_turn2")
	must(t, Show(&named, dir, "req_turn5", false))
	wantNone(t, named.String(), "Earlier turns")
}

func TestSecretsAreLeftOutWhereverTheyStand(t *testing.T) {
	id, commit := wire.NewID(wire.Stored), "63bb034e5f6a7b8c9d0e1f2a3b4c5d6e7f8a9b0c"
	secrets := []string{"sk-provider/0123456789", "the-clients-own-key", "MCP-TOKEN-0123456789", "PATHKEY0123456789abc", id.Tree, "SEALED"}
	all := strings.Join(secrets[:4], " ") + " " + id.String() + " " + id.Item(wire.Message, 3)
	tap := tapOf(`{"tools":[{"type":"mcp","server_url":"https://mcp.example/PATHKEY0123456789abc","authorization":"MCP-TOKEN-0123456789"}]}`,
		user(all), user(strings.Repeat("far into a long text ", 5000)+all+" "+commit), `{"type":"reasoning","encrypted_content":"SEALED"}`)
	tap.Keys = secrets[:1]
	tap.Hear([]byte(`{"error":"sk-provider\/0123456789 ` + all + `"}`))
	r := &Recording{Keys: secrets[1:2], turn: Turn{Cause: all, Thread: all}}
	r.Add(Call{Model: all, Error: all, Dropped: []string{all}}, tap)
	out := shown(t, r)
	wantNone(t, out, append(secrets, "0123456789")...)
	wantWords(t, out, id.Short(), commit, "[redacted]")
}

func TestACutLeavesNoPieceOfASecret(t *testing.T) {
	id, key := wire.NewID(wire.Stored), "ZYXWVUTSRQPONMLKJIHG"
	var c cleaner
	c.secrets.AddKeys([]string{key})
	text := id.String() + " " + key
	for at := range len(text) {
		head, tail := c.text(joinCut([]byte(text[:at]), nil)), c.text(joinCut(nil, []byte(text[at:])))
		wantNone(t, head+tail, id.Tree[:8], id.Tree[24:], key[:4], key[16:])
	}
}

func TestDeltasThatSpellASecretAreLeftOut(t *testing.T) {
	for said, isKept := range map[string]bool{"my key is sk-abcdefghijkl": false, wire.NewID(wire.Stored).String(): false, "all is well": true} {
		tap, r := tapOf(`{}`), &Recording{Keys: []string{"sk-abcdefghijkl"}}
		tap.Answer = []rawjson.Value{fmt.Appendf(nil, `{"id":%q,"content":%q}`, wire.NewID(wire.Stored).Item(wire.Message, 0), said)}
		tap.HearEvents([][]byte{[]byte("DELTA")})
		r.Add(Call{}, tap)
		if out := shown(t, r); strings.Contains(out, "DELTA") != isKept || strings.Contains(out, "raw reply is left out") == isKept {
			t.Errorf("%s:\n%s", said, out)
		}
	}
}

func TestAHugeCallKeepsItsEndsAndSaysSo(t *testing.T) {
	items := []string{user("FIRST")}
	for range 6 {
		items = append(items, user(strings.Repeat("x ", maxPart)))
	}
	tap, r := tapOf(`{}`, append(items, user("LAST"))...), &Recording{}
	tap.Hear([]byte("OPENING"))
	for range 100 {
		tap.Hear(bytes.Repeat([]byte("y "), 50<<10))
	}
	tap.Hear([]byte("CLOSING"))
	r.Add(Call{}, tap)
	out := shown(t, r)
	wantWords(t, out, "FIRST", "LAST", "OPENING", "CLOSING", "of the request was cut", "6.0 MB of the reply was cut", "items 13 MB (8)", "input[2] to input[4]")
	if len(out) > 2*maxBody+10000 {
		t.Errorf("%d bytes were kept", len(out))
	}
}

func TestALongTurnKeepsItsLastCalls(t *testing.T) {
	r, large := &Recording{}, user(strings.Repeat("x", 1<<20))
	for range maxCalls + 5 {
		r.Add(Call{}, tapOf(`{}`, large))
	}
	if calls := r.turn.Calls; r.size > maxTurnSize || r.turn.CallsLeftOut != 5 || len(calls[0].Gaps) != 1 || calls[maxCalls-1].tap == nil {
		t.Errorf("%d bytes, %d calls left out, and the first is %+v", r.size, r.turn.CallsLeftOut, calls[0])
	}
}

func TestSummary(t *testing.T) {
	usage := &wire.Usage{InputTokens: 2000, OutputTokens: 10}
	usage.InputDetails.CachedTokens = 1000
	r := &Recording{turn: Turn{Outcome: "failed", Cause: "It broke.", PrefixChanged: "tools", LostBefore: 2}}
	r.Add(Call{Model: "a", Usage: usage, IsPriced: true, Cost: 0.25}, tapOf(`{"system":"12345678","tools":[{},{}]}`,
		`{"role":"system","content":"x"}`, `{"type":"additional_tools","tools":[{}]}`, user("small"), user("the\nlarge one")))
	r.Add(Call{Model: "b", Usage: usage, IsEstimated: true, IsSummary: true}, NewTap())
	out := shown(t, r)
	wantWords(t, out, "4,000 in, 2,000 of them cached (50%), 20 out (estimated", "0.25 (estimated), unpriced for b", "prefix_changed=tools", "2 other turns",
		"instructions 41 B, tools 11 B (3), items 75 B (2)", "42 B, input[3] (user): the large one", "Call 2: b, for a summary")
	if !strings.HasPrefix(out, "Outcome     failed after 0s\nCause       It broke.\n") {
		t.Errorf("it starts with:\n%s", out)
	}
}

func TestNoTextCommandsTheTerminal(t *testing.T) {
	const text = "\x1b[2J\u009b\u202e\r\a\x9b\nOutcome forged"
	tap, r := tapOf(`{"\u001b":1}`, user(text)), &Recording{turn: Turn{Cause: text}}
	tap.Hear([]byte(text))
	r.Add(Call{Model: text, Error: text}, tap)
	out := shown(t, r)
	wantNone(t, out, "\x1b", "\x9b", "\u202e", "\r", "\a", "\nOutcome forged")
	wantWords(t, out, `\x1b[2J`, "│ Outcome forged")
}

func TestTurnsAreFoundByAnyOfTheirIDs(t *testing.T) {
	dir, id := t.TempDir(), wire.NewID(wire.Stored)
	if err := Show(io.Discard, dir, Last, false); err == nil || !strings.Contains(err.Error(), "no turns") {
		t.Errorf("with no folder: %v", err)
	}
	for i, turn := range []Turn{{RequestID: "req_a", ID: id.Short()}, {RequestID: "req_a", ID: id.Sibling().Short()}, {RequestID: "req_b"}} {
		turn.Ended, turn.Outcome = time.Unix(int64(i), 0), fmt.Sprint("turn", i)
		must(t, folderIn(dir).write(&turn))
	}
	for which, want := range map[string]string{
		Last: "turn2", "\treq_a\r\n": "turn0 turn1", id.String(): "turn0", id.Short(): "turn0", "resp_..." + id.Node: "turn0", id.Node: "turn0",
		"req_c": "has that id", id.Sibling().String(): "has that id", "../x": "x-request-id",
	} {
		var out strings.Builder
		if err := Show(&out, dir, which, false); err != nil {
			out.WriteString(err.Error())
		}
		if got := out.String(); strings.Count(got, "Outcome") != strings.Count(want, "turn") {
			t.Errorf("%q shows:\n%s", which, got)
		}
		wantWords(t, out.String(), strings.Fields(want)...)
		wantNone(t, out.String(), id.Tree)
	}
}

func TestTheFolderIsPrivateAndBoundedAndKeepsOthersFiles(t *testing.T) {
	for _, f := range []folder{{maxSize: 5000, maxFiles: 100}, {maxSize: 1 << 20, maxFiles: 4}} {
		f.path = t.TempDir()
		theirs := filepath.Join(f.path, "0-notes.json")
		must(t, os.WriteFile(theirs, make([]byte, 9000), 0o600))
		write := func(second int) error {
			return f.write(&Turn{Ended: time.Unix(int64(second), 0), Cause: strings.Repeat("x", 1000)})
		}
		var writers sync.WaitGroup
		for writer := range 4 { // A folder has no state, so these are as separate as processes.
			writers.Go(func() {
				for i := range 10 {
					_ = write(4*i + writer) // A slow writer's file may be pruned before it is whole.
				}
			})
		}
		writers.Wait()
		must(t, write(59))
		files, err := f.files()
		must(t, err)
		if len(files) > 4 || len(files) < 2 || !strings.Contains(files[len(files)-1].Name(), "T000059") {
			t.Errorf("left: %v", files)
		}
		for path, mode := range map[string]os.FileMode{theirs: 0o600, f.path: 0o700, filepath.Join(f.path, files[0].Name()): 0o600} {
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != mode && runtime.GOOS != "windows" {
				t.Errorf("%s: %v, %v", path, info, err)
			}
		}
	}
}

func TestASlowDiskHoldsUpNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var written, lost int64
		disk := make(chan struct{})
		r := start(func(turn *Turn) error {
			<-disk
			written, lost = written+1, lost+turn.LostBefore
			return nil
		}, nil, slog.New(slog.NewTextHandler(&log, nil)))
		for range 1 + maxQueued + 3 {
			r.Keep(&Recording{}, Turn{})
			synctest.Wait()
		}
		close(disk)
		r.Close()
		if written != 1+maxQueued || lost != 3 {
			t.Errorf("%d were written, and they tell of %d lost", written, lost)
		}
		wantWords(t, log.String(), "faster than", "turns=1", "turns=2")
	})
}

func TestTheQueueAndTheExitAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r := start(func(*Turn) error {
			time.Sleep(flushTime + time.Second)
			return nil
		}, nil, slog.New(slog.NewTextHandler(&log, nil)))
		for range 3 {
			r.Keep(&Recording{size: maxQueuedSize / 2}, Turn{})
		}
		wantWords(t, log.String(), "turns=1")
		began := time.Now()
		r.Close()
		if took := time.Since(began); took > 2*flushTime || strings.Count(log.String(), "turns=1") != 2 {
			t.Errorf("the exit took %v:\n%s", took, &log)
		}
	})
}

func TestAFailureToWriteIsTold(t *testing.T) {
	for want, write := range map[string]func(*Turn) error{
		"no space left": func(*Turn) error { return errors.New("no space left") },
		"a fault in":    func(*Turn) error { panic("SECRET") },
	} {
		var log strings.Builder
		r := start(write, nil, slog.New(slog.NewTextHandler(&log, nil)))
		r.Keep(&Recording{}, Turn{})
		r.Close()
		wantWords(t, log.String(), "missing from the trace", want)
		wantNone(t, log.String(), "SECRET")
	}
}
