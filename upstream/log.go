package upstream

import (
	"strings"
	"sync"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
)

// onceLog knows what has been logged, so that a thing which happens on every turn is said once.
type onceLog struct {
	mu   sync.Mutex
	seen map[string]bool
}

// isNew reports whether this is the first time for a thing. Clients choose the
// names of some things, so there is a bound, past which nothing is new.
func (l *onceLog) isNew(thing string) bool {
	const maxThings = 512
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen[thing] || len(l.seen) == maxThings {
		return false
	}
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	l.seen[strings.Clone(thing)] = true
	return true
}

// logDropped logs each kind of thing that is left out of requests, the first time.
func (p *provider) logDropped(names []string) {
	for _, name := range names {
		if p.logged.isNew(name) {
			p.logger.Info("left out of lowered requests", "what", name, "profile", p.profile.Name)
		}
	}
}

// logLearned logs an adaptation that the upstream has proved to need, and the
// setting that would spare it the refusal.
func (p *provider) logLearned(step adapt.Step) {
	if !p.logged.isNew("adaptation " + step.Rule.String() + step.Field) {
		return
	}
	attrs := []any{"adaptation", step.Rule.String()}
	if p.Options.Advise != nil && !step.Rule.NeedsRefusal() {
		setting := &Error{Hint: wire.HintAdapt, Param: step.Rule.String()}
		switch step.Rule {
		case adapt.DropField:
			setting = &Error{Hint: wire.HintDropField, Param: step.Field}
		case adapt.Plain:
			setting.Hint = wire.HintProfile
		}
		attrs = append(attrs, "to_make_it_permanent", p.Options.Advise(setting))
	}
	p.logger.Info("the upstream refused a request, and took it once it was adapted", attrs...)
}

// logSetting warns, the first time, of a setting that the operator must change.
func (p *provider) logSetting(warning string, hint wire.Hint, field string) {
	if !p.logged.isNew(warning) {
		return
	}
	if p.Options.Advise != nil {
		field = p.Options.Advise(&Error{Hint: hint, Param: field})
	}
	p.logger.Warn(warning, "setting", field)
}
