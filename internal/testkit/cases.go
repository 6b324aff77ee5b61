package testkit

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Case is one answer of an upstream's, from testdata/cases. Its file has a
// comment, a "want:" line, a status, headers, "--", and the body. A folder whose
// name ends in "chat" holds Chat Completions answers, and one that ends in
// "messages" those of the Messages API.
type Case struct {
	Name   string
	API    string // responses, chat or messages
	Want   Want
	Status int
	Header http.Header
	Body   string
}

// Want is what a client should get.
type Want struct {
	Content
	Status   string
	Reason   string // why it is incomplete
	Usage    *[]int // input and output tokens; empty for null
	Diverges bool   // the final text contradicts the deltas
	Kept     string // text that must be in the next upstream request
	Absent   string // text that must not be in any event

	// For a failure. Message is a part of the message.
	Code, Message string
	Event         bool // it is response.failed, and not an error status or frame
	HTTP          int
	RetryAfter    string `json:"retry_after"`
	SocketCode    string `json:"socket_code"` // on a socket it is response.failed with this code
	SocketMessage string `json:"socket_message"`
}

// Cases loads them all.
func Cases(t testing.TB) []Case {
	t.Helper()
	files, err := filepath.Glob(Path(t, "testdata", "cases", "*", "*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	cases := make([]Case, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		Must(t, err)
		head, body, _ := strings.Cut(string(text), "\n--\n")
		folder := filepath.Base(filepath.Dir(file))
		c := Case{Name: folder + "/" + strings.TrimSuffix(filepath.Base(file), ".txt"), API: apiOf(folder), Header: http.Header{}, Body: body}
		for line := range strings.SplitSeq(head, "\n") {
			switch key, value, _ := strings.Cut(line, ": "); key {
			case "want":
				Must(t, json.Unmarshal([]byte(value), &c.Want))
				slices.Sort(c.Want.Calls)
			case "status":
				c.Status, err = strconv.Atoi(value)
				Must(t, err)
			case "header":
				name, value, _ := strings.Cut(value, ": ")
				c.Header.Set(name, value)
			}
		}
		cases[i] = c
	}
	return cases
}

func apiOf(folder string) string {
	for _, api := range []string{"chat", "messages"} {
		if strings.HasSuffix(folder, api) {
			return api
		}
	}
	return "responses"
}

// Play answers with the case. In its body, "@abort" drops the connection,
// "@dribble" sends the rest byte by byte, and "@await X" calls await, which
// should return once the client has had the delta X.
func (c Case) Play(await func(delta string)) Reply {
	return func(w http.ResponseWriter, _ Request) {
		maps.Copy(w.Header(), c.Header)
		w.WriteHeader(c.Status)
		step := len(c.Body)
		for line := range strings.Lines(c.Body) {
			switch word, delta, _ := strings.Cut(strings.TrimSpace(line), " "); word {
			case "@abort":
				panic(http.ErrAbortHandler)
			case "@dribble":
				step = 1
			case "@await":
				await(delta)
			default:
				for piece := range slices.Chunk([]byte(line), step) {
					Write(w, piece)
				}
			}
		}
	}
}

// Write sends bytes at once, and reports whether the caller is still there.
func Write(w http.ResponseWriter, p []byte) bool {
	_, err := w.Write(p)
	return err == nil && http.NewResponseController(w).Flush() == nil
}
