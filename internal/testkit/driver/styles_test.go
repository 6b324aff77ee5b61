package driver

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// A style is a way in which a client continues its thread.
type style struct {
	name string
	// refer returns the fields that stand for the thread so far, and the items that it sends again.
	refer       func(*thread) (fields, items []string)
	ownsHistory bool // it can replace its history with a summary
	dropsItems  bool // it leaves out what a compaction item stands for
	isCodexs    bool // Codex has this style too
}

var styles = []*style{
	{name: "chained", isCodexs: true, refer: func(th *thread) (fields, _ []string) {
		if th.parent != "" {
			fields = []string{fmt.Sprintf(`"previous_response_id":%q`, th.parent)}
		}
		// Only a socket can continue a response that is not stored.
		return append(fields, fmt.Sprintf(`"store":%t`, th.stores || !th.transport.interrupts)), nil
	}},
	{name: "replaying", isCodexs: true, ownsHistory: true, refer: func(th *thread) (_, _ []string) {
		return []string{fmt.Sprintf(`"store":%t`, th.stores)}, th.items
	}},
	{name: "replaying from the last compaction", dropsItems: true, refer: func(th *thread) (_, _ []string) {
		from := 0
		for i, item := range th.items {
			if rawjson.Value(item).Get("type").Str() == "compaction" {
				from = i
			}
		}
		return []string{fmt.Sprintf(`"store":%t`, th.stores)}, th.items[from:]
	}},
	{name: "in a conversation", refer: func(th *thread) (_, _ []string) {
		if th.conversation == "" {
			th.conversation = th.client.Do(http.MethodPost, "/v1/conversations", "{}").Body.Get("id").Str()
		}
		return []string{fmt.Sprintf(`"conversation":%q`, th.conversation)}, nil
	}},
}

// A leeway is the loss that a request allows when its context is too long.
type leeway struct {
	truncates, compacts bool
	threshold           int
}

var leeways = []leeway{
	{},
	{truncates: true},
	{truncates: true},
	{compacts: true},
	{compacts: true, threshold: 450},
	{compacts: true, threshold: 2000},
	{truncates: true, compacts: true},
	{truncates: true, compacts: true, threshold: 1200},
}

func (l leeway) fields() (fields []string) {
	if l.truncates {
		fields = append(fields, `"truncation":"auto"`)
	}
	switch {
	case l.threshold > 0:
		return append(fields, fmt.Sprintf(`"context_management":[{"type":"compaction","compact_threshold":%d}]`, l.threshold))
	case l.compacts:
		return append(fields, `"context_management":[{"type":"compaction"}]`)
	}
	return fields
}

// These are the sizes of texts, in bytes. Two large ones fit in every window, and a huge one in few.
const large, huge = 2000, 15000

var (
	messageSizes = []int{30, 200, 600, 1000, large}
	outputSizes  = slices.Concat(messageSizes, messageSizes, []int{huge})
)
