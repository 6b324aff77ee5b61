package failure

import (
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// A KeyOwner says whose key a call had. Its value is the sentence that leads a
// refusal of that key, because the upstream's own "your key" would send a user
// to replace one that is fine.
type KeyOwner string

// The keys that are not simply the client's.
const (
	ServersKey KeyOwner = "The upstream refused statefuld's own key, and not the one that your client sent."
	NoKey      KeyOwner = "The upstream wants a key, but statefuld has none for it, and does not pass yours on."
	BothKeys   KeyOwner = "The upstream got both statefuld's own key and yours, and refused one of them."
)

// wrongKey is for the vendors that answer a wrong key with a 400.
var wrongKey = anyOf(`api[ _-]?key.{0,20}(invalid|not valid|incorrect|expired)|(invalid|incorrect|missing)[ _](\w+ )?api[ _-]?key`)

var keyWords = regexp.MustCompile(`(?i)(\b|_|api)key\b|credential|(access|bearer|security)[ _]token`)

// WithKeyOf returns a copy that says whose key was refused, and true. It returns
// false if the failure is not about a key, or if a statefuld nearer to the
// provider has said so already.
func (f *Upstream) WithKeyOf(owner KeyOwner) (*Upstream, bool) {
	aboutKey := f.RefusesKey() || f.Forbidden() && keyWords.MatchString(f.Code+" "+f.OwnWords())
	if !aboutKey {
		return f, false
	}
	for _, said := range []KeyOwner{ServersKey, NoKey, BothKeys} {
		if strings.HasPrefix(f.Error(), string(said)) {
			return f, false
		}
	}
	told := *f
	told.keyOwner, told.Hint = owner, wire.HintUpstreamKey
	return &told, true
}

// RefusesKey reports whether the upstream refused the key, by its status or by its words.
func (f *Upstream) RefusesKey() bool {
	return f.AboutKey() || f.Kind == Refused && wrongKey.MatchString(f.Code+" "+f.OwnWords())
}

// KeyBlame says how far a failure is due to the key that the call had.
type KeyBlame int

// The degrees of blame. With any but the first, another key may get an answer.
const (
	NotTheKey     KeyBlame = iota
	TooMuchForKey          // this request is more than the key can afford, and a smaller one may not be
	PerhapsTheKey          // the words blame the key, but they may be the request's own
	TheKey
)

var (
	tooLargeForLimit = anyOf(`(request|prompt|input) (is )?too (large|long|big)`)
	accountWords     = anyOf(`account|organi[sz]ation|project|workspace|billing|suspended|permission|access (to|denied)`)
	contentWords     = anyOf(`moderat|flagged|safety|guardrail|content.?(policy|filter)`)
)

// KeyBlame judges the failure for an upstream that has several keys.
func (f *Upstream) KeyBlame() KeyBlame {
	words := f.Code + " " + f.OwnWords()
	switch {
	case f.AboutKey():
		return TheKey
	case f.Kind == QuotaSpent && thisRequestsCost.MatchString(words), f.Kind == RateLimited && tooLargeForLimit.MatchString(words):
		return TooMuchForKey
	case f.Limited() && !f.mayBeEcho:
		return TheKey
	case f.Limited(), f.RefusesKey():
		return PerhapsTheKey
	case f.Forbidden() && (keyWords.MatchString(words) || accountWords.MatchString(words)) && !contentWords.MatchString(words):
		return PerhapsTheKey
	}
	return NotTheKey
}
