package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/statefuld/statefuld/internal/wire"
)

// summary prints how a turn ended and what it cost, and then each call.
func (p printer) summary(turn *Turn) {
	p.fact("", "Outcome", fmt.Sprintf("%s after %v", turn.Outcome, rounded(turn.Took)))
	p.fact("", "Cause", turn.Cause)
	p.spending("", turn.Calls...)
	if turn.PrefixChanged != "" {
		p.fact("", "Cache", "prefix_changed="+turn.PrefixChanged+", so the request did not begin as the thread's last one did")
	}
	p.fact("", "Ended", turn.Ended.Local().Format("2006-01-02 15:04:05 MST"))
	p.fact("", "Ids", list(turn.RequestID, turn.ID, labelled("thread ", turn.Thread), labelled("key ", turn.KeyName)))
	if turn.LostBefore > 0 {
		p.fact("", "Missing", fmt.Sprintf("%d other turns of about this time could not be kept", turn.LostBefore))
	}
	if turn.CallsLeftOut > 0 {
		p.fact("", "Missing", fmt.Sprintf("the first %d calls were cut, and are not in these sums", turn.CallsLeftOut))
	}
	if len(turn.Calls) == 0 {
		p.fact("", "Calls", "none")
	}
	var largest []Item
	for i, call := range turn.Calls {
		p.call(turn.CallsLeftOut+i+1, call, len(turn.Calls) > 1)
		if call.Makeup != nil && !slices.Equal(largest, call.Makeup.Largest) {
			largest = call.Makeup.Largest
			for _, item := range largest {
				p.fact("  ", "Large item", fmt.Sprintf("%s, %s (%s): %s", size(item.Size), item.Name, item.Kind, item.Start))
			}
		}
	}
}

func (p printer) call(n int, c *Call, isOneOfSeveral bool) {
	p.line("")
	p.line("Call %d: %s", n, list(c.Model+labelled(" at ", c.Upstream), when(c.KeyNumber > 0, fmt.Sprint("with key ", c.KeyNumber)),
		when(c.IsLink, "over a link"), when(c.IsFallback, "as a fallback"), when(c.IsSummary, "for a summary")))
	status := cmp.Or(when(c.Status != 0, fmt.Sprint(c.Status)), when(c.Error == "", "accepted"), "none")
	p.fact("  ", "Status", list(status, when(c.FirstByte > 0, fmt.Sprint("first byte after ", rounded(c.FirstByte))), fmt.Sprint(rounded(c.Took), " in all")))
	p.fact("  ", "Error", c.Error)
	p.fact("  ", "Adapted", list(c.Adapted...))
	p.fact("  ", "Left out", list(c.Dropped...))
	p.fact("  ", "Repaired", list(c.Repairs...))
	if isOneOfSeveral {
		p.spending("  ", c)
	}
	p.fact("  ", "Not kept", strings.Join(c.Gaps, "; "))
	if m := c.Makeup; m != nil {
		p.fact("  ", "Request", fmt.Sprintf("%s: instructions %s, tools %s (%d), items %s (%d)%s", size(m.Size), size(m.Instructions),
			size(m.Tools), m.ToolCount, size(m.Items), m.ItemCount, when(c.IsLink, "; the link sent "+size(c.Sent))))
	}
}

// spending prints the tokens and the cost of some calls.
func (p printer) spending(indent string, calls ...*Call) {
	var usage *wire.Usage
	var cost float64
	var isEstimated, isPriced bool
	var unpriced []string
	for _, c := range calls {
		if c.Usage == nil {
			continue
		}
		usage, cost = usage.Plus(c.Usage), cost+c.Cost
		isEstimated, isPriced = isEstimated || c.IsEstimated, isPriced || c.IsPriced
		if !c.IsPriced && !slices.Contains(unpriced, c.Model) {
			unpriced = append(unpriced, c.Model)
		}
	}
	if usage == nil {
		return
	}
	in, estimated := usage.InputDetails, when(isEstimated, " (estimated, as the provider gave no count)")
	p.fact(indent, "Tokens", list(
		count(usage.InputTokens)+" in", fmt.Sprintf("%s of them cached (%d%%)", count(in.CachedTokens), 100*in.CachedTokens/max(1, usage.InputTokens)),
		when(in.CacheWriteTokens > 0, count(in.CacheWriteTokens)+" written to the cache"), count(usage.OutputTokens)+" out",
		when(usage.OutputDetails.ReasoningTokens > 0, count(usage.OutputDetails.ReasoningTokens)+" of them reasoning"),
	)+estimated)
	p.fact(indent, "Cost", list(
		when(isPriced, humanize.FtoaWithDigits(cost, 6)+when(isEstimated, " (estimated)")),
		when(unpriced != nil, "unpriced for "+strings.Join(unpriced, " and ")),
	))
}

// fact prints a value beside its name, unless it is empty.
func (p printer) fact(indent, name, value string) {
	if value != "" {
		p.line("%s%-11s %s", indent, name, value)
	}
}

// list joins those of its texts that are not empty.
func list(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), ", ")
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func labelled(label, text string) string { return when(text != "", label+text) }

func count(n int) string { return humanize.Comma(int64(n)) }

func rounded(d time.Duration) time.Duration {
	if d < time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}
