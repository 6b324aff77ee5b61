package lower

import (
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

func (l *Lowerer) readReasoning(p *piece, item rawjson.Value) (err error) {
	encrypted := item.Get("encrypted_content")
	if p.Seal, err = seal.Open(encrypted); err != nil {
		return errDamagedSeal
	}
	if p.Seal != nil {
		p.copied += len(encrypted)
	} else if !encrypted.Blank() {
		p.Encrypted = encrypted
	}
	// The summary is read only if the item has no raw text.
	for _, list := range []string{"content", "summary"} {
		for part := range item.Get(list).Elements() {
			p.addText(part.Get("text"))
		}
		if len(p.Parts) > 0 {
			break
		}
	}
	switch {
	case p.Seal == nil && len(p.Parts) == 0:
		if p.Encrypted != nil {
			l.drop("reasoning that is only encrypted")
		}
	case p.Seal == nil && !l.accepts.ForeignReasoning:
		l.drop("reasoning from another upstream")
	default:
		p.role, p.IsReasoning = reasoning, true
	}
	return nil
}

// unsealedReasoning returns a reasoning item that has a seal of ours as a native
// upstream takes it, or nil if the item is to be left out.
func unsealedReasoning(item Item, _ *seal.Data) rawjson.Value {
	if item.JSON.Get("summary").Blank() && item.JSON.Get("content").Blank() {
		return nil // It has no text, and only carries data for a Chat Completions upstream.
	}
	return wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Without("encrypted_content").Raw()
}
