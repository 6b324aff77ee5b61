package lower

import (
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

// LinkMarks tell a link's own reasoning from that of others.
type LinkMarks struct {
	Own []string // as [Options.Origin]
	// Always says that we mark all of the link's reasoning. Otherwise another mark may be the far side's.
	Always bool
}

// ForLink returns an item as an upstream that keeps state takes it, or nil if it is
// to be left out.
//
// A seal with what only a far statefuld can use crosses unopened. Any other seal may
// be our own, and the upstream may be no statefuld, so it is opened here, just as a
// far statefuld would open it.
func ForLink(item wire.Item, marks LinkMarks) (rawjson.Value, error) {
	return forLink(wire.HeaderOf(item.JSON), item, marks)
}

func forLink(h wire.Header, item wire.Item, marks LinkMarks) (rawjson.Value, error) {
	if h.Type == wire.Compaction {
		// The link has opened an automatic compaction already, unless the far side is a statefuld.
		if sealed, _ := seal.OpenWindow(item.JSON.Get("encrypted_content")); sealed != nil {
			return wire.AsUpstreamSentIt(item.JSON, "").Raw(), nil
		}
	}
	if h.Type != wire.Reasoning {
		return undoOurChanges(h, item)
	}
	sealed, err := seal.Open(item.JSON.Get("encrypted_content"))
	switch {
	case err != nil:
		return nil, errDamagedSeal
	case sealed == nil && item.JSON.Get("encrypted_content").Blank() && item.UpstreamID == "":
		return withStandIns(h, item.JSON), nil // Only the form of its id tells a far statefuld that it has lost a seal.
	case sealed == nil:
		return undoOurChanges(h, item)
	case sealed.Origin != "" && slices.Contains(marks.Own, sealed.Origin):
		return ForLink(withoutOrigin(item, *sealed), LinkMarks{})
	case marks.Always && sealed.Origin != "":
		return nil, nil
	case sealed.HoldsOnlyCopies():
		return undoOurChanges(h, item)
	}
	return wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Raw(), nil
}

// withoutOrigin returns a reasoning item as it was before we marked it.
func withoutOrigin(item wire.Item, sealed seal.Data) wire.Item {
	sealed.Origin = ""
	encrypted := sealed.Encrypted
	if !sealed.HoldsOnlyCopies() || sealed.SummaryIsCopy || sealed.Text != nil {
		encrypted = rawjson.Quote(sealed.String())
	}
	item.JSON = item.JSON.Object().With(rawjson.Field("encrypted_content", encrypted)).Raw()
	return item
}
