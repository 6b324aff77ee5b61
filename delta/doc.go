// Package delta writes a well-formed Responses stream, in which every text arrives as
// deltas, from whatever upstreams send. It is a pure state machine, with no I/O, clock
// or goroutine. [Stream] is all that a program needs in order to repair one stream.
//
// # The Writer
//
// A [Writer] is one response (writer.go), and a [Step] is one model's answer in it
// (step.go, step_end.go). They alone keep the stream guarantee, and they know nothing
// of any upstream's events.
//
//   - An API opens an [Output], appends to it and closes it (step_write.go), or writes
//     running text (prose.go). The caller may add items of its own (own.go),
//     and run some of the calls itself (running.go).
//   - Each delta passes through [Output.append] (text.go), which takes out a thought
//     between tags (thought*.go). Calls are mended (arguments.go), get their ids
//     (callid.go) and are raised (raise.go). What is only sent again is dropped (repeat.go).
//   - Calls that the model has written as text are held back, and become calls at the
//     end of the answer (markup*.go).
//   - The step decides whose turn it is (schedule.go), and the events are written
//     and numbered (emit*.go, item.go). A steer ends it between two items (steer.go).
//
// # The Repairer
//
// A [Repairer] stands in front of a step, for a Responses stream only. Its files are
// repair*.go. It never patches an event. A new rule needs a real recording or report
// behind it, because each rule can also misread a stream that was right.
//
//   - It reads each event for what it says (repair_event.go, repair_classify.go), and finds
//     the item that it is about (repair_match.go) by one table of rules (repair_rules.go).
//     A delta that has the same form as the one before it skips this (repair_run.go).
//   - It gives the step what is new in the event (repair_take*.go, repair_text.go).
//   - It compares the terminal event's output with what was streamed (repair_terminal.go,
//     repair_final.go), and fails the step if a damaged event was never made up for
//     (repair_damage.go, repair_end.go).
package delta
