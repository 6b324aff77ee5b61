package trace

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	maxQueued     = 256
	maxQueuedSize = 128 << 20
	// flushTime is how long an exit waits for the queue. A file that is being written is always finished.
	flushTime = 10 * time.Second
)

var errBehind = errors.New("turns end faster than they can be written")

// A Recorder writes turns to a folder, and never makes one wait. It is safe for concurrent use.
type Recorder struct {
	write  func(*Turn) error
	keys   []string
	logger *slog.Logger
	queue  chan *Recording
	done   chan struct{}

	mu         sync.Mutex
	queuedSize int64
	giveUpAt   time.Time // zero until Close
	lost       int64     // turns since the last file that was written
	warnedAt   time.Time
	untold     int64 // lost turns since the last warning
}

// Open starts a recorder, which must be closed. keys are secrets to leave out, beside those that each turn knows of.
func Open(dir string, keys []string, logger *slog.Logger) (*Recorder, error) {
	f := folderIn(dir)
	if err := f.create(); err != nil {
		return nil, err
	}
	return start(f.write, keys, logger), nil
}

func start(write func(*Turn) error, keys []string, logger *slog.Logger) *Recorder {
	r := &Recorder{write: write, keys: keys, logger: logger, queue: make(chan *Recording, maxQueued), done: make(chan struct{})}
	go r.work()
	return r
}

// Keep takes the recording of a turn that has ended. The calls of the turn are those of the recording.
func (r *Recorder) Keep(recording *Recording, turn Turn) {
	turn.Calls, turn.CallsLeftOut = recording.turn.Calls, recording.turn.CallsLeftOut
	recording.turn = turn
	if !r.enqueue(recording) {
		r.lose(errBehind)
	}
}

func (r *Recorder) enqueue(recording *Recording) bool {
	weight := recording.weight()
	r.mu.Lock()
	defer r.mu.Unlock()
	// A turn that is alone is taken at any size.
	if !r.giveUpAt.IsZero() || len(r.queue) == maxQueued || r.queuedSize > 0 && r.queuedSize+weight > maxQueuedSize {
		return false
	}
	r.queuedSize += weight
	r.queue <- recording
	return true
}

func (r *Recorder) work() {
	defer close(r.done)
	for recording := range r.queue {
		weight := recording.weight()
		r.mu.Lock()
		lost, isLate := r.lost, !r.giveUpAt.IsZero() && time.Now().After(r.giveUpAt)
		r.mu.Unlock()
		err := errBehind
		if !isLate {
			recording.turn.LostBefore = lost
			err = r.store(recording)
		}
		if err != nil {
			r.lose(err)
			lost = 0
		}
		r.mu.Lock()
		r.queuedSize, r.lost = r.queuedSize-weight, r.lost-lost
		r.mu.Unlock()
	}
}

// store survives a panic, since a fault in tracing must not end the turns that are running.
func (r *Recorder) store(recording *Recording) (err error) {
	defer func() {
		if caught := recover(); caught != nil {
			err = fmt.Errorf("a fault in statefuld (%T)", caught) // Its value may quote a secret.
		}
	}()
	return r.write(recording.finish(r.keys))
}

// lose counts a turn that is not in the trace. It warns at most once a minute.
func (r *Recorder) lose(cause error) {
	r.mu.Lock()
	r.lost++
	r.untold++
	isDue := time.Since(r.warnedAt) >= time.Minute
	r.mu.Unlock()
	if isDue {
		r.warn("cause", cause)
	}
}

func (r *Recorder) warn(attrs ...any) {
	r.mu.Lock()
	untold := r.untold
	r.untold, r.warnedAt = 0, time.Now()
	r.mu.Unlock()
	if untold > 0 {
		r.logger.Warn("turns are missing from the trace", append(attrs, "turns", untold)...)
	}
}

// Close writes the turns that are waiting.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.giveUpAt = time.Now().Add(flushTime)
	close(r.queue)
	r.mu.Unlock()
	<-r.done
	r.warn()
}
