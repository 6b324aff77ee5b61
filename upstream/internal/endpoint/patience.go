package endpoint

import (
	"math"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

const (
	// midTextSilence is the silence after which a text that has not ended is taken to be cut.
	midTextSilence = 90 * time.Second
	// signsOfLifeFactor is how many idle timeouts an upstream gets that sends events or comments, but no output.
	signsOfLifeFactor = 3
)

// patience decides how long the next read of a reply may take. It counts only the
// time that is spent in reads, so a slow client is never held against the upstream.
type patience struct {
	idle        time.Duration // the endpoint's idle timeout
	silence     time.Duration // the limit for one read, which is never above idle
	isMidText   bool
	sinceOutput time.Duration
}

func (p *patience) allowSilence(d time.Duration) { p.silence = min(d, p.idle) }

func (p *patience) forOutput() time.Duration {
	return signsOfLifeFactor * min(p.idle, math.MaxInt64/signsOfLifeFactor)
}

func (p *patience) nextRead() time.Duration { return min(p.silence, p.forOutput()-p.sinceOutput) }

// failure says which limit has been reached.
func (p *patience) failure() *failure.Upstream {
	switch {
	case p.sinceOutput >= p.forOutput():
		return failure.Newf(failure.Silent, "The upstream showed signs of life, but sent no output for %v.", p.forOutput()).With(wire.HintIdleTimeout)
	case p.isMidText && p.silence < p.idle:
		return failure.Newf(failure.Cut, "The upstream stopped in the middle of a text, and sent nothing for %v.", p.silence)
	}
	return Silent(p.silence)
}
