package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/report"
	"github.com/statefuld/statefuld/internal/wire"
)

// A loggedError has had its line in the log, or needs none.
type loggedError struct{ error }

func (e loggedError) Unwrap() error { return e.error }

func logged(err error) error {
	if err == nil {
		return nil
	}
	return loggedError{err}
}

// A refusal is an error that ended a request, or a socket's frame, outside any turn.
type refusal struct {
	request   *http.Request
	transport string
	keyName   string
	err       error
	slip      string // the kind of slip behind an unknown URL, if one is known
}

// A refusalKind has a limit of its own in the log, so that a scanner's 404s do not
// hide a colleague's wrong base URL. No client or upstream chooses its words, so there are few.
type refusalKind struct {
	status     int
	code, slip string
}

// refusalLimits holds the limit of each kind. The zero value is ready, and it is safe for concurrent use.
type refusalLimits struct {
	mu     sync.Mutex
	byKind map[refusalKind]*logLimit
}

func (l *refusalLimits) of(kind refusalKind) *logLimit {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKind == nil {
		l.byKind = map[refusalKind]*logLimit{}
	}
	if l.byKind[kind] == nil {
		l.byKind[kind] = &logLimit{}
	}
	return l.byKind[kind]
}

// logRefusal logs a refusal, at a bounded rate since anyone can cause one.
func (s *Server) logRefusal(f refusal) {
	r, e := f.request, wire.AsError(f.err)
	scrub := func(text string) string { return s.upstream.Scrub(report.WithoutKey(r.Header, text)) }
	line := report.Refusal{
		RequestName: report.RequestNameOf(r.Context()), Transport: f.transport, Method: r.Method, Path: scrub(r.URL.Path),
		KeyName: f.keyName, Status: e.Status, Cause: report.NewCause(f.err, scrub),
	}
	kind := refusalKind{status: e.Status, slip: f.slip}
	if line.Cause.Summary == "" { // Otherwise the code is an upstream's.
		kind.code = e.Code
	}
	isNew, unlogged := s.refusals.of(kind).admit(time.Now(), fmt.Sprintf("%.16s %.200s %.100s", r.Method, line.Path, e.Param))
	if !isNew {
		return
	}
	if caught, ok := errors.AsType[*report.Panic](f.err); ok {
		report.LogPanic(s.opts.Logger, line.RequestName, caught, scrub)
	}
	line.Unlogged = unlogged
	line.Log(s.opts.Logger, s.opts.LogRefusals)
}
