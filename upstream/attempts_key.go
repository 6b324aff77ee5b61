package upstream

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// This file keeps a thread on one key of a pool, and lets it survive a move to another.
//
// Reasoning is marked with the key that it was made under. Keys of one account read each other's,
// so all of it is sent until the upstream refuses that. From then on each key gets only its own.

// maxMovedThreads bounds the threads that are known to need that. One that is forgotten costs one refusal.
const maxMovedThreads = 8192

type threadDigest = [sha256.Size]byte

// chooseKey finds the thread's key. That is the key of its latest reasoning, if it has any.
func (m *modelAttempts) chooseKey() {
	p, model := m.provider, m.route.UpstreamModel
	if p.pool == nil {
		m.keys = p.chooseKey(nil, model)
		return
	}
	const maxLookBack = 256 // A thread without reasoning is not read whole at every turn.
	mark := ""
	for i := len(m.context) - 1; i >= max(0, len(m.context)-maxLookBack) && mark == ""; i-- {
		mark = m.keyMarkOf(m.context[i])
	}
	m.thread = sha256.Sum256(fmt.Appendf(nil, "%q %s", m.plan.Tenant, m.threadName()))
	m.keys = p.chooseKey(p.pool.For(string(m.thread[:]), mark), model)
	m.keys.mayRest = m.plan.onlyFields == nil
	_, m.ownKeyOnly = p.movedThreads.Get(m.thread)
}

// threadName returns what stays the same over the turns of the request's thread.
func (m *modelAttempts) threadName() string {
	p := m.plan
	if name := cmp.Or(p.Needs.Thread, p.Fields.Get("prompt_cache_key").Str(), p.Thread, p.AsideOf); name != "" {
		return name
	}
	// The client keeps the history itself, and its first message is what each of its requests has.
	for _, item := range m.context {
		if item.JSON.Get("role").Str() == "user" {
			return string(item.JSON.Get("content"))
		}
	}
	return ""
}

// keyMarkOf returns the mark of the key under which this provider made an item, or "".
func (m *modelAttempts) keyMarkOf(item wire.Item) string {
	if origin, key := lower.MarksOf(item.JSON); origin == m.provider.marks.origin {
		return key
	}
	return ""
}

// originMark returns the mark to put on the reasoning of the next call's answer. A link's
// keys are not those of a model's provider, so its reasoning does not depend on them.
func (m *modelAttempts) originMark() string {
	if m.keys.key == nil || m.provider.kind.KeepsState {
		return m.provider.marks.forAnswers()
	}
	return lower.WithKeyMark(m.provider.marks.origin, m.keys.key.Mark)
}

// changeKey takes a failure that another key may mend. It returns nil if there is one to try.
func (m *modelAttempts) changeKey(f *failure.Upstream) error {
	if last := m.keys.next(f); last != nil {
		m.provider.observe(m.scope.Tenant, last)
		return m.provider.explain(last)
	}
	if m.ownKeyOnly {
		m.startAgain()
	}
	return nil
}

// dropOtherKeysReasoning starts the attempts again without the reasoning
// of other keys, if that may be the cause of a refusal. It reports whether it has.
func (m *modelAttempts) dropOtherKeysReasoning(f *failure.Upstream) bool {
	isOthers := func(item wire.Item) bool {
		mark := m.keyMarkOf(item)
		return mark != "" && mark != m.keys.key.Mark
	}
	if m.keys.key == nil || m.ownKeyOnly || !adapt.MayBeUnreadableReasoning(f) || !slices.ContainsFunc(m.context, isOthers) {
		return false
	}
	m.ownKeyOnly = true
	m.startAgain()
	return true
}

// rememberKey keeps what the attempts have shown of the keys, now that one has worked.
func (m *modelAttempts) rememberKey() {
	m.keys.worked()
	if m.ownKeyOnly {
		m.provider.movedThreads.Add(m.thread, struct{}{})
	}
}
