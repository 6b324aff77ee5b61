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

// All gives each repair its name, which logs, metrics and doctor use, the
// fault that it mends, and what statefuld does about it.
var All = []struct{ Name, Fault, Remedy string }{
	{"missing_deltas", "text arrives whole, or its deltas stop early", "It sends the missing end as deltas."},
	{"missing_added", "an item's content comes without, or before, its output_item.added", "It opens the item first."},
	{"missing_done", "an item never gets its output_item.done", "It closes the item, unless the item was cut."},
	{"missing_start", "the stream does not begin with response.created", "It sends its own."},
	{"missing_terminal", "the stream ends with no terminal event", "It completes the response after `[DONE]`, or if every item is done and the last is not reasoning. If the model has tools, the last must be a call or a `final_answer`, unless the upstream has stopped so twice and never in any other way. Otherwise it fails the response."},
	{"thin_terminal", "the terminal event lacks items that were streamed", "It builds `output` from the stream."},
	{"malformed_item", "an item lacks a required field, or has one of the wrong type", "It builds the item afresh."},
	{"item_identity", "item ids or indexes are missing, change or repeat", "It matches events to items by whichever of `call_id`, id, index and kind is reliable. `delta/repair_rules.go` has the rules."},
	{"call_id", "a call has no call_id, or shares one", "It gives the call a unique one."},
	{"overlapping_items", "an item starts before the last one is done", "It closes open text, and the rest of that text becomes another item. Calls wait in a queue."},
	{"repeated_event", "an event or a whole item is sent twice", "It sends it once."},
	{"final_text_short", "a final text is empty, trimmed or shorter than its deltas", "It keeps what was streamed."},
	{"final_text_differs", "a final text contradicts its deltas", "It uses the final text."},
	{"split_character", "one character is split over two deltas", "It joins the halves."},
	{"irregular_usage", "usage lacks a count or its details, or has other names", "It fills in the shape, or sends null."},
	{"renamed_event", "an event has a name that the SDKs do not know it by", "It uses OpenAI's name."},
	{"stray_event", "vendor events, or lines that are not JSON", "It drops them."},
	{"json_body", "JSON comes in place of a stream", "It turns the JSON into a stream."},
	{"framing", "an event's type is only in its event line, or blank lines are missing", "It reads the events all the same."},
	{"think_tags", "reasoning is in the answer, between think tags", "It moves the text to a reasoning item, with no second copy if it also came as one. A tag after the start of the answer stays text."},
	{"repeated_arguments", "each chunk of a call repeats the arguments so far", "It keeps one copy, if the joined chunks are not JSON."},
	{"joined_arguments", "a call's arguments are doubled, follow a {}, or hold several calls' objects", "It makes one call of each distinct object, and drops the `{}`."},
	{"changed_call", "a call's name or type changes on the way", "It sends the call once, as it was first announced."},
	{"nameless_call", "a call has neither a name nor arguments", "It drops the call, and fails the response if there is no other answer."},
	{"blank_message", "a message beside the answer has only white space", "It drops the message."},
	{"call_as_text", "the answer ends in a tool call that is written as text", "It makes the call, and leaves the markup out of the message."},
	{"harmony_channels", "the answer is in Harmony's channels, as gpt-oss writes it", "It makes reasoning of `analysis`, and the answer of `final` and `commentary`. The text must start with a channel."},
	{"marked_name", "a tool's name has a channel marker after it", "It removes the marker."},
	{"argument_types", "an argument's type plainly misses the tool's schema", "For Codex, it reads `\"5000\"`, `\"false\"` or JSON in a string as the type that the schema asks for, and quotes a number or boolean that should be a string. A value that the schema allows stays."},
	{"spaced_think_tag", "a closing think tag has white space in it", "It ends the reasoning there all the same."},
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
