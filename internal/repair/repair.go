// Package repair names the kinds of fault that statefuld mends in an upstream's
// stream. Logs, metrics, doctor and the manual all use these names.
package repair

// Set is a set of the kinds of fault that were mended in one stream.
type Set uint64

// The repairs, in the order of [All].
const (
	MissingDeltas Set = 1 << iota
	MissingAdded
	MissingDone
	MissingStart
	MissingTerminal
	ThinTerminal
	MalformedItem
	ItemIdentity
	CallID
	OverlappingItems
	RepeatedEvent
	FinalTextShort
	FinalTextDiffers
	SplitCharacter
	IrregularUsage
	RenamedEvent
	StrayEvent
	JSONBody
	Framing
	ThinkTags
	RepeatedArguments
	JoinedArguments
	ChangedCall
	NamelessCall
	BlankMessage
	CallAsText
	HarmonyChannels
	MarkedName
	ArgumentTypes
	SpacedThinkTag
)

// All gives each repair its name, which logs, metrics and doctor use, and
// the fault that it mends. docs/guarantee.md lists them too.
var All = []struct{ Name, Fault string }{
	{"missing_deltas", "text arrives whole, or its deltas stop early"},
	{"missing_added", "an item's content comes without, or before, its output_item.added"},
	{"missing_done", "an item never gets its output_item.done"},
	{"missing_start", "the stream does not begin with response.created"},
	{"missing_terminal", "the stream ends with no terminal event"},
	{"thin_terminal", "the terminal event lacks items that were streamed"},
	{"malformed_item", "an item lacks a required field, or has one of the wrong type"},
	{"item_identity", "item ids or indexes are missing, change or repeat"},
	{"call_id", "a call has no call_id, or shares one"},
	{"overlapping_items", "an item starts before the last one is done"},
	{"repeated_event", "an event or a whole item is sent twice"},
	{"final_text_short", "a final text is empty, trimmed or shorter than its deltas"},
	{"final_text_differs", "a final text contradicts its deltas"},
	{"split_character", "one character is split over two deltas"},
	{"irregular_usage", "usage lacks a count or its details, or has other names"},
	{"renamed_event", "an event has a name that the SDKs do not know it by"},
	{"stray_event", "vendor events, or lines that are not JSON"},
	{"json_body", "JSON comes in place of a stream"},
	{"framing", "an event's type is only in its event line, or blank lines are missing"},
	{"think_tags", "reasoning is in the answer, between think tags"},
	{"repeated_arguments", "each chunk of a call repeats the arguments so far"},
	{"joined_arguments", "a call's arguments are doubled, follow a {}, or hold several calls' objects"},
	{"changed_call", "a call's name or type changes on the way"},
	{"nameless_call", "a call has neither a name nor arguments"},
	{"blank_message", "a message beside the answer has only white space"},
	{"call_as_text", "the answer ends in a tool call that is written as text"},
	{"harmony_channels", "the answer is in Harmony's channels, as gpt-oss writes it"},
	{"marked_name", "a tool's name has a channel marker after it"},
	{"argument_types", "an argument's type plainly misses the tool's schema"},
	{"spaced_think_tag", "a closing think tag has white space in it"},
}

// Names returns the names of the repairs in the set.
func (r Set) Names() []string {
	var names []string
	for i, repair := range All {
		if r&(1<<i) != 0 {
			names = append(names, repair.Name)
		}
	}
	return names
}
