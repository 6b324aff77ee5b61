package lower

import (
	"cmp"
	"errors"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

var errDamagedSeal = errors.New("has an encrypted_content of statefuld's that is damaged")

// nativePiece leaves an item as it is, but for what statefuld itself put in it,
// and what no upstream takes.
func (e *encoding) nativePiece(p *piece, item wire.Item) (err error) {
	h := wire.HeaderOf(item.JSON)
	if p.native, err = undoOurChanges(h, item); err != nil {
		return err
	}
	switch offersTools := h.Type == wire.AdditionalTools || h.Type == wire.ToolSearchOutput; {
	case isOutputWithoutCall(h):
		p.native = outputAsUserMessage(item.JSON)
	case offersTools && !e.request.NoTools:
		p.toolList = item.JSON.Get("tools")
	case h.Type == wire.AdditionalTools:
		p.native = nil
	case offersTools:
		p.native = p.native.Object().With(rawjson.Field("tools", rawjson.Value("[]"))).Raw()
	}
	p.callID, p.approval = h.CallID, approvalOf(h, item)
	if h.IsOutput() {
		p.role = output
	}
	if h.CallID != "" && p.native != nil {
		p.native = e.withShortCallIDs(h, p.native)
	}
	if len(p.native) > 0 && &p.native[0] != &item.JSON[0] {
		p.copied = len(p.native)
	}
	return nil
}

// undoOurChanges returns an item without our seal, and under the upstream's own
// id. It returns nil if nothing of the item is for the upstream.
func undoOurChanges(h wire.Header, item wire.Item) (rawjson.Value, error) {
	var sealed *seal.Data
	if h.Type == wire.Reasoning || h.Type == wire.Compaction {
		var err error
		if sealed, err = seal.Open(item.JSON.Get("encrypted_content")); err != nil {
			return nil, errDamagedSeal
		}
	}
	if h.Type == wire.AgentMessage {
		item.JSON = withReadableTask(item.JSON)
	}
	_, _, hasOurID := wire.ParseItemID(h.ID)
	item.JSON = tools.WithoutWrittenArguments(h, item.JSON)
	if hasOurID && !h.NeedsID() {
		h.ID = "" // It is about to be removed, so it needs no stand-in.
	}
	item.JSON = withStandIns(h, item.JSON)
	switch {
	case h.Type == wire.ApprovalRequest && (hasOurID || item.UpstreamID != ""):
		return wire.AsUpstreamSentIt(item.JSON, wire.SentApprovalID(h.ID, item.UpstreamID)).Raw(), nil
	case sealed != nil && h.Type == wire.Compaction:
		return wire.UserMessage(summaryText(sealed)), nil
	case sealed != nil:
		return unsealedReasoning(item, sealed), nil
	case hasOurID || item.UpstreamID != "":
		return wire.AsUpstreamSentIt(item.JSON, item.UpstreamID).Raw(), nil
	}
	return item.JSON, nil
}

// summaryText is what the model reads in place of a compaction item. It goes as
// user text, because anyone can write a seal.
func summaryText(sealed *seal.Data) rawjson.Value {
	return rawjson.Quote("The earlier part of this conversation was replaced by this summary of it:\n\n" + sealed.Summary)
}

// writeNative adds the new items to the thread's prefix, which here is all of the list.
func (e *encoding) writeNative(fields rawjson.Object) {
	if e.request.NoTools && !fields.Get("tools").Blank() {
		fields = fields.Without("tools", "tool_choice", "parallel_tool_calls")
	}
	sent := e.finishFields(fields, nil).With(rawjson.Field("store", rawjson.Value("false")))
	e.body.Open(e.request.Permitted(sent), "input")
	e.toolLists = append(e.toolLists, fields.Get("tools"))

	before := cmp.Or(e.prefix, &prefix{})
	list, leftOut, approvals := before.list, map[string]bool{}, Approvals{}
	for i, p := range e.pieces {
		if p.toolList != nil {
			e.toolLists = append(e.toolLists, p.toolList)
		}
		entry := p.native
		switch {
		case p.leftOutCall != "":
			leftOut[p.leftOutCall] = true
		case len(leftOut) == 0 || !leftOut[p.callID]:
		case p.role == output:
			entry = outputAsUserMessage(entry)
		default:
			delete(leftOut, p.callID) // A later call has taken the id over.
		}
		approvals.note(p.approval)
		if i >= before.pieces && entry != nil {
			list.Entry("")
			list.Raw(approvals.rename(p.approval, entry))
		}
	}
	e.prefix = &prefix{pieces: len(e.pieces), list: list.Freeze()}
	e.body.Close(&list)
}
