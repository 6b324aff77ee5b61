package link

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// A farContext is a request's context as it crosses the link.
type farContext struct {
	items []rawjson.Value
	// digests[n] names the first n items. Each starts from the tenant, so tenants share nothing.
	digests []wire.Digest
	// keepable is how many of the items the far side would keep as they are. It
	// stores no credentials, so an item that has some must be sent every time.
	keepable int
}

func newFarContext(r *lower.Request, marks lower.LinkMarks) (*farContext, error) {
	c := &farContext{digests: []wire.Digest{sha256.Sum256([]byte(r.Tenant))}}
	approvals := lower.Approvals{}
	for position := range r.Context {
		item, err := approvals.ForLink(r.Item(position), marks)
		if err != nil {
			return nil, lower.UnsendableItem(position, err)
		}
		if item == nil {
			continue
		}
		if c.keepable == len(c.items) && bytes.Equal(wire.WithoutCredentials(item), item) {
			c.digests = append(c.digests, c.digests[c.keepable].Then(item))
			c.keepable++
		}
		c.items = append(c.items, item)
	}
	return c, nil
}

// withOutput returns the digest of the context and an answer to it, as a client
// would send them back. ok is false if the far side has something else than that.
func (c *farContext) withOutput(output []rawjson.Value) (_ wire.Digest, ok bool) {
	d := c.digests[c.keepable]
	for _, original := range output {
		item, err := lower.ForLink(asStored(original), lower.LinkMarks{})
		if err != nil || item == nil {
			return d, false
		}
		d = d.Then(item)
	}
	return d, c.keepable == len(c.items) && len(output) > 0
}

// asStored returns an item of the far side's answer as the next context will have it.
// Only an approval request's id matters to a digest.
func asStored(original rawjson.Value) wire.Item {
	if h := wire.HeaderOf(original); h.Type == wire.ApprovalRequest {
		return wire.Item{JSON: original, UpstreamID: h.ID}
	}
	return wire.Item{JSON: original}
}

const (
	worthStaging = 32 << 10 // bytes of input that are worth a round trip of their own
	stageSize    = 1 << 20  // a stage ends with the item that passes this
)

// needsStaging reports whether the items after the first n should be given to the
// far side before it is asked to answer, so that they have an id of their own.
// Otherwise they would have to cross again if the turn were cut, or if its answer
// came back changed. Codex drops a vendor's fields, and an earlier answer among
// the items shows that this may be happening.
func (c *farContext) needsStaging(n int) bool {
	rest := c.items[n:c.keepable]
	size := 0
	for _, item := range rest {
		size += len(item)
	}
	return len(rest) > 0 && (n == 0 || size >= worthStaging || slices.ContainsFunc(rest, isFromModel))
}

func isFromModel(item rawjson.Value) bool {
	h := wire.HeaderOf(item)
	return h.Role == "assistant" || h.Type == wire.Reasoning || h.IsCall()
}

// stageEnd returns where the stage that starts at n ends. A long history goes in
// several, so that a link which keeps dropping still gets it across.
func (c *farContext) stageEnd(n int) int {
	for size := 0; n < c.keepable && size < stageSize; n++ {
		size += len(c.items[n])
	}
	return n
}
