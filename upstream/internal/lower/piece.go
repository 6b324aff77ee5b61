package lower

import (
	"cmp"
	"errors"
	"slices"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/adapt"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// A role is what a piece is to the model.
type role uint8

const (
	nothing role = iota
	system
	user
	assistant
	reasoning
	call
	output
)

// A piece is one item, lowered as far as it can be without its neighbours.
type piece struct {
	copied int           // how many bytes the piece holds that are not slices of the item
	native rawjson.Value // under a native profile, all that is sent

	adapted     adapt.Rules // the adaptations that changed it
	leftOutCall string      // the call id, if it is a call that an adaptation left out

	dropped contract.Names // what of the item the upstream does not get
	update  rawjson.Object // the settings that it replaces, by their paths

	hasOurID bool // statefuld named the item

	role role
	Text // its content, whatever its role

	callID    string // of a call or an output
	tool      tools.Key
	arguments rawjson.Value // a JSON string that holds a JSON object
	fault     Parts         // why a call did nothing, to be read in place of its output

	approval *approval // under a native profile; nil for most items

	tools    []tools.Tool  // those that the item offers
	toolList rawjson.Value // the same under a native profile, as the item has them
}

// weight is about what the piece and its spelling hold besides the item.
func (p *piece) weight() int64 {
	const overhead, perPart, perTool = 768, 96, 256
	return int64(p.copied + overhead + perPart*len(p.Parts) + perTool*len(p.tools))
}

// plainPiece lowers an item to messages, reasoning, function calls and outputs.
func (l *Lowerer) plainPiece(p *piece, item wire.Item) error {
	h, raw := wire.HeaderOf(item.JSON), item.JSON
	_, _, p.hasOurID = wire.ParseItemID(h.ID)
	if item.UpstreamID != "" {
		p.UpstreamID = rawjson.Quote(item.UpstreamID)
	}
	switch {
	case isOutputWithoutCall(h):
		p.copied += len(raw)
		return l.plainPiece(p, wire.Item{JSON: outputAsUserMessage(raw)})
	case h.Type == wire.Message:
		p.role = cmp.Or(map[string]role{"system": system, "developer": system, "assistant": assistant}[h.Role], user)
		return l.readContent(p, raw.Get("content"))
	case h.Type == wire.AgentMessage:
		p.role = user
		p.addText(rawjson.Quote("Message from agent " + raw.Get("author").Str() + " to " + raw.Get("recipient").Str() + ":"))
		return l.readContent(p, raw.Get("content"))
	case h.Type == wire.Reasoning:
		return l.readReasoning(p, raw)
	case slices.Contains([]string{wire.Compaction, "compaction_summary", "context_compaction"}, h.Type):
		return readCompaction(p, raw)
	case h.Type == wire.ConfigurationUpdate: // It changes the request's fields, and says nothing to the model.
	case h.Type == wire.AdditionalTools:
		p.tools = readTools(raw.Get("tools"), p.drop)
	case h.IsOutput():
		p.role, p.callID = output, h.CallID
		return l.readOutput(p, h.Type, raw)
	case h.Type == wire.ToolSearchOutput: // It has no call id, so a server ran the search.
		p.tools = readTools(raw.Get("tools"), p.drop)
	case h.IsCall():
		p.role, p.callID = call, h.CallID
		readCall(p, h.Type, raw)
		if l.accepts.Demands.ObjectArguments {
			p.copied += len(p.arguments)
		}
	default:
		p.drop(contract.Item + h.Type)
	}
	return nil
}

func readCompaction(p *piece, item rawjson.Value) error {
	sealed, err := seal.Open(item.Get("encrypted_content"))
	switch {
	case err != nil:
		return errDamagedSeal
	case sealed == nil:
		return errors.New("is a compaction item that only its own vendor can read")
	}
	p.role = user
	p.addText(summaryText(sealed))
	p.copied += len(sealed.Summary)
	return nil
}
