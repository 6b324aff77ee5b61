package trace

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

var (
	// idWord matches a word that is long enough to hold an id's tree. Other runs of hex digits,
	// such as those of a commit, are part of what the model read, and stay.
	idWord = regexp.MustCompile(`\w{34,}`)
	// A seal cannot be read as it is, and may have an id or a credential inside its base64.
	sealed = regexp.MustCompile(`("encrypted_content"\s*:\s*")[^"\\]+`)
)

// A cleaner makes text fit for the disk. Every text in a file has been through it.
type cleaner struct{ secrets wire.Secrets }

func (c *cleaner) text(text string) string {
	text = sealed.ReplaceAllString(text, "${1}[left out]")
	return strings.ToValidUTF8(c.secrets.ScrubWhole(idWord.ReplaceAllStringFunc(text, wire.HideIDsInName)), "\uFFFD")
}

// line is for a name or a message, which a client or a provider may have made as long as it likes.
func (c *cleaner) line(text string) string {
	const maxLine = 2 << 10
	return c.text(shortened([]byte(text), maxLine))
}

func (c *cleaner) names(names []string) (clean []string) {
	const maxNames = 100
	for _, name := range names[:min(len(names), maxNames)] {
		clean = append(clean, c.line(name))
	}
	return clean
}

// shortened returns a text, or about limit bytes from its two ends.
func shortened(text []byte, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	return joinCut(text[:limit/2], lastOf(text, limit/2))
}

// joinCut joins what stood before and after a cut. An id that the cut went through would not be
// known for one, so what may be its digits goes too. The dots let the scrubbing find the ends of a key.
func joinCut(head, tail []byte) string {
	const idCharacters, longestID = "0123456789abcdefstn", 64 // hex digits, and the letters of the classes
	headEnd := max(len(bytes.TrimRight(head, idCharacters)), len(head)-longestID)
	tailStart := min(len(tail)-len(bytes.TrimLeft(tail, idCharacters)), longestID)
	return string(head[:headEnd]) + "…[cut]…" + string(tail[tailStart:])
}

// finish returns the turn as it is to be stored. This is the slow part of tracing.
func (r *Recording) finish(moreKeys []string) *Turn {
	var c cleaner
	c.secrets.AddKeys(slices.Concat(r.Keys, moreKeys))
	c.secrets.AddRequest(r.Fields, nil)
	turn := &r.turn
	for _, call := range turn.Calls {
		if call.tap != nil {
			c.secrets.AddKeys(call.tap.Keys)
			c.secrets.AddRequest(call.tap.Fields, call.tap.Context)
		}
	}
	turn.Thread, turn.KeyName, turn.Cause = c.line(turn.Thread), c.line(turn.KeyName), c.line(turn.Cause)
	for _, call := range turn.Calls {
		call.Model, call.Error = c.line(call.Model), c.line(call.Error)
		call.Adapted, call.Dropped = c.names(call.Adapted), c.names(call.Dropped)
		if call.tap != nil {
			c.takeRequest(call)
			c.takeReply(call)
			call.tap = nil
		}
	}
	return turn
}

func (c *cleaner) takeReply(call *Call) {
	var items []piece
	for i, item := range call.tap.Answer {
		items = append(items, piece{fmt.Sprintf("output[%d]", i), item})
	}
	call.Answer = c.parts(call, "answer", items)
	if slices.ContainsFunc(call.tap.Answer, c.saysSecret) {
		call.Gaps = append(call.Gaps, "the raw reply is left out, since its deltas spell out a key or an id")
		return
	}
	reply, missing := call.tap.reply()
	call.Reply = c.text(reply)
	call.noteCut("reply", missing)
}

// saysSecret reports whether the model wrote a secret. A stream has it in pieces that are too small to be found.
func (c *cleaner) saysSecret(item rawjson.Value) bool {
	said := shortened(item.Object().Without("id", "call_id", "approval_request_id", "encrypted_content").Raw(), maxBody)
	return c.text(said) != strings.ToValidUTF8(said, "\uFFFD")
}

// A piece is a part of a body that has not been cleaned.
type piece struct {
	name  string
	value rawjson.Value
}

// parts cleans the pieces of a body. Of one that is too large it keeps both ends,
// which have the instructions and the latest items.
func (c *cleaner) parts(call *Call, body string, pieces []piece) (parts []Part) {
	const overhead = 64 // so that the number of parts is bounded too
	cost := func(p piece) int { return min(len(p.value), maxPart) + overhead }
	from, to, spent := 0, len(pieces), 0 // pieces[from:to] are left out
	for ; from < to && spent+cost(pieces[from]) <= maxBody/2; from++ {
		spent += cost(pieces[from])
	}
	for ; from < to && spent+cost(pieces[to-1]) <= maxBody; to-- {
		spent += cost(pieces[to-1])
	}
	missing := 0
	for i, p := range pieces {
		if i < from || i >= to {
			missing += max(0, len(p.value)-maxPart)
			parts = append(parts, Part{c.line(p.name), c.text(shortened(p.value, maxPart))})
			continue
		}
		if missing += len(p.value); i == from {
			parts = append(parts, Part{c.line(p.name + " to " + pieces[to-1].name), "…[cut]…"})
		}
	}
	call.noteCut(body, missing)
	return parts
}

func (c *Call) noteCut(body string, missing int) {
	if missing > 0 {
		c.Gaps = append(c.Gaps, fmt.Sprintf("%s of the %s was cut", size(missing), body))
	}
}

func size[N int | int64](n N) string { return humanize.Bytes(uint64(n)) }
