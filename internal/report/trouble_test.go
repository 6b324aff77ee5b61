package report

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestEachFailureSaysWhoseFaultAndWhatToDo(t *testing.T) {
	read := func(status int, withClientsKey bool) error {
		f := failure.Read(status, []byte(`{"error":{"message":"no"}}`))
		f.WithClientsKey = withClientsKey
		return f
	}
	for want, err := range map[string]error{
		"The provider's fault: It failed to answer. Try again":        read(500, false),
		"The provider's fault: The provider limits":                   read(429, false),
		"On the operator's side: The provider wants a valid key":      read(401, false),
		"On the operator's side: The provider denies":                 read(403, false),
		"On the operator's side: There is no API":                     read(404, false),
		"On the client's side: The provider refused the client's own": read(401, true),
		"On the client's side: The client's own account":              read(429, true),
		"On the client's side: The request was refused":               read(400, false),
		"On the client's side: This key has too little":               wire.Errorf(http.StatusTooManyRequests, wire.CodeBudget, "no"),
		"The store's fault: The store did not answer":                 wire.Errorf(http.StatusServiceUnavailable, wire.CodeStore, "no"),
		"statefuld's fault: The server was shutting down":             wire.ShuttingDown(),
		"statefuld's fault: The server failed. The operator can find": errors.New("bug"),
	} {
		f := NewCause(err, strings.Clone).failure()
		if got := f.Blame() + ": " + f.What() + " " + f.Remedy(); !strings.HasPrefix(got, want) || f.Remedy() == "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDifferentMistakesDoNotFold(t *testing.T) {
	r := NewRecent(nil)
	for _, param := range []string{"input", "tools", "input"} {
		r.Add(failedTurn("ann", "m", "req_socket", wire.BadParam(param, "is wrong")))
	}
	if got := r.Latest(""); len(got) != 2 || got[0].Count() != 2 || len(got[0].EarlierIDs) != 0 {
		t.Errorf("%+v", got)
	}
}
