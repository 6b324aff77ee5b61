package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/usage"
	"github.com/statefuld/statefuld/httpapi"
)

// maxThreads bounds the threads that a run remembers. The main one speaks after its sub-agents, so it is among the latest.
const maxThreads = 256

// A runRecord is what the turns of one run of Codex came to, for the lines with which the run ends.
type runRecord struct {
	mu         sync.Mutex
	sum        usage.Sum
	threads    []string          // the latest first
	models     map[string]string // the last that each of those asked for
	lastFailed bool
}

func (r *runRecord) add(turn httpapi.TurnUsage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range turn.Rows {
		if row.Model != "" {
			r.sum.Add(row.Counts)
		}
	}
	r.lastFailed = turn.Failed
	r.threads = slices.Insert(slices.DeleteFunc(r.threads, func(id string) bool { return id == turn.Thread }), 0, turn.Thread)
	r.models[turn.Thread] = turn.Model
	if len(r.threads) > maxThreads {
		delete(r.models, r.threads[maxThreads])
		r.threads = r.threads[:maxThreads]
	}
}

// tell prints what the run cost, and how to go on. The server must have stopped.
func (r *runRecord) tell(w io.Writer, parsed *kong.Context, user *launch.User, secrets launch.Secrets) {
	if line := r.sum.Line(); line != "" {
		fmt.Fprintln(w, "statefuld: this run took", line)
	}
	if thread := user.MainThread(r.threads); thread != "" {
		fmt.Fprintln(w, "statefuld:", resumeAdvice(flagsAsTyped(parsed, r.models[thread]), user.Resume(thread), secrets.Values))
	}
}

// nameLog names the log if the run failed, and returns the run's error. The terminal
// UI ends well even after a turn that failed, so that counts too.
func (r *runRecord) nameLog(w io.Writer, path string, err error) error {
	where := fmt.Sprintf("this run's log is in %s, under pid %d", path, os.Getpid())
	if _, codexEnded := errors.AsType[launch.ExitStatus](err); codexEnded || err == nil && r.lastFailed {
		fmt.Fprintln(w, "statefuld:", where)
	} else if err != nil {
		return fmt.Errorf("%w (%s)", err, where)
	}
	return err
}
