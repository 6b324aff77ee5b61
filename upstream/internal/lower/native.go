package lower

import (
	"cmp"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

var errDamagedSeal = errors.New("has an encrypted_content of statefuld's that is damaged")

// nativePiece leaves an item as it is, but for what statefuld itself put in it.
func nativePiece(p *piece, item Item) error {
	h := wire.HeaderOf(item.JSON)
	if h.Type == wire.AdditionalTools || h.Type == wire.ToolSearchOutput {
		p.toolList = item.JSON.Get("tools")
	}
	var sealed *seal.Data
	if h.Type == wire.Reasoning || h.Type == wire.Compaction {
		var err error
		if sealed, err = seal.Open(item.JSON.Get("encrypted_content")); err != nil {
			return errDamagedSeal
		}
	}
	_, _, ours := wire.ParseItemID(h.ID)
	switch {
	case sealed != nil && h.Type == wire.Compaction:
		p.native = wire.UserMessage(summaryText(sealed))
	case sealed != nil:
		p.native = unsealedReasoning(item, sealed)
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
func summaryText(sealed *seal.Data) rawjson.Value {
	return rawjson.Quote("The earlier part of this conversation was replaced by this summary of it:\n\n" + sealed.Summary)
}

// writeNative adds the new items to the thread's prefix, which here is all of the list.
func (d *draft) writeNative(fields rawjson.Object) {
	d.body.Open(fields.With(streamField, rawjson.Field("store", rawjson.Value("false"))), "input")
	d.toolLists = append(d.toolLists, fields.Get("tools"))
	for _, p := range d.pieces {
		if p.toolList != nil {
			d.toolLists = append(d.toolLists, p.toolList)
		}
	}
	before := cmp.Or(d.prefix, &prefix{})
	list := before.list
	for _, p := range d.pieces[before.pieces:] {
		if p.native != nil {
			list.Entry("")
			list.Raw(p.native)
		}
	}
	d.prefix = &prefix{pieces: len(d.pieces), list: list.Freeze()}
	d.body.Close(&list)
}
