package codex

import (
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/window"
	"github.com/statefuld/statefuld/internal/wire"
)

// Codex compacts only when the usage of its last response nears the window that it assumes. A failure
// does not reliably bring that about, so a thread with a smaller window would fail for good.
// A rescue takes the failure's place: a response with a notice, whose usage makes Codex compact and go on.
const (
	// fullTokens is more than any window.
	fullTokens = 20_000_000
	// keptUserTokens is how much of the user's own messages Codex keeps beside a summary.
	keptUserTokens = 20_000
	// leastFreedTokens is about the size of a summary, so replacing less would make no room.
	leastFreedTokens = 500
	// maxQuickRescues stops a model that fills its window with the first step after each summary.
	maxQuickRescues = 3

	contextIsFull = "The model's context is full, so the thread is being compacted."
)

// CompactNow is the outcome of a rescue. Codex counts only input and output as spent, so it has neither.
func CompactNow() wire.Outcome {
	return wire.Outcome{Status: wire.Completed, EndTurn: new(false), Usage: &wire.Usage{TotalTokens: fullTokens}}
}

// Rescue returns the notice of a rescue, or nil if the overflow is to be a failure.
// context is the turn's, with its notices, and visible is what the model has refused.
func (p Policy) Rescue(context, visible []wire.Item) rawjson.Value {
	notice := p.Notice(contextIsFull)
	if notice == nil || len(context) == 0 {
		return nil
	}
	if last := context[len(context)-1].JSON; isNotice(last) && wire.MessageText(last) == wire.MessageText(notice) {
		return nil // The client has asked again without compacting.
	}
	freed, answers := weighHistory(visible)
	if freed < leastFreedTokens || !p.threads.allowsRescue(p.key, answers > 1) {
		return nil
	}
	return notice
}

// weighHistory estimates the tokens that Codex's compaction would free, and counts the model's answers.
// The latest message does not count, so that it is not shortened before its author has been told.
func weighHistory(items []wire.Item) (freed, answers int) {
	o, ofUser := window.Read(items), 0
	for i, role := range o.Roles {
		switch {
		case role == window.Model || role == window.Result:
			freed += window.Estimate(items[i])
		case role == window.User && i != o.LatestUser:
			ofUser += window.Estimate(items[i])
		}
	}
	for _, start := range o.Starts {
		if o.Roles[start] == window.Model {
			answers++
		}
	}
	return freed + max(0, ofUser-keptUserTokens), answers
}

// allowsRescue counts a rescue. After one that it refuses, the user's next message starts afresh.
func (t *Threads) allowsRescue(key threadKey, hasAdvanced bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rescues == nil {
		t.rescues, _ = simplelru.NewLRU[threadKey, int](maxSummarized, nil) // It fails only for a size below 1.
	}
	count, _ := t.rescues.Get(key)
	if hasAdvanced || count == maxQuickRescues {
		t.rescues.Remove(key)
		return hasAdvanced
	}
	t.rescues.Add(key, count+1)
	return true
}
