package lower

import (
	"cmp"
	"errors"

	"github.com/statefuld/statefuld/internal/wire"
)

var errDamagedSeal = errors.New("has an encrypted_content of statefuld's that is damaged")

// nativePiece leaves an item as it is, but for what statefuld itself put in it.
func nativePiece(p *piece, item Item) error {
	h := wire.HeaderOf(item.JSON)
	var seal *wire.Seal
	if h.Type == wire.Reasoning || h.Type == wire.Compaction {
		var err error
		if seal, err = wire.OpenSeal(item.JSON.Get("encrypted_content")); err != nil {
			return errDamagedSeal
		}
	}
	_, _, ours := wire.ParseItemID(h.ID)
	switch {
	case seal != nil && h.Type == wire.Compaction:
		p.native = wire.UserMessage(summaryText(seal))
	case seal != nil && item.JSON.Get("summary").Blank() && item.JSON.Get("content").Blank():
		// It only carries data for a Chat Completions upstream.
	case seal != nil:
		p.native = wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Without("encrypted_content").Raw()
	case ours || item.UpstreamID != "":
		p.native = wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Raw()
	default:
		p.native = item.JSON
		return nil
	}
	p.copied = len(p.native)
	return nil
}

// summaryText is what the model reads in place of a compaction item. It goes as
// user text, because anyone can write a seal.
func summaryText(seal *wire.Seal) wire.Raw {
	return wire.Quote("The earlier part of this conversation was replaced by this summary of it:\n\n" + seal.Summary)
}

// writeNative adds the new items to the thread's prefix, which here is all of the list.
func (r *request) writeNative(fields wire.Object) {
	r.body.open(fields.With(wire.Field("stream", wire.Raw("true")), wire.Field("store", wire.Raw("false"))), "input")
	before := cmp.Or(r.prefix, &prefix{})
	list := before.list
	for _, p := range r.pieces[before.pieces:] {
		if p.native != nil {
			list.entry("")
			list.raw(p.native)
		}
	}
	r.prefix = &prefix{pieces: len(r.pieces), list: list.seal()}
	r.body.close(&list)
}
