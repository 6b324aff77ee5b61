// Package delta turns whatever an upstream streams into a well-formed Responses
// stream, in which every text arrives as deltas. It is a pure state machine,
// with no I/O, clock or goroutine.
//
// It never patches an event. It works in three steps:
//
//   - It reads each event for what it says (event.go, classify.go), and finds the
//     upstream item that it is about (match.go) by one table of rules (rules.go).
//   - It adds the event (take.go, take_item.go) to what is known of that item
//     (source.go) and its texts (text.go).
//   - It decides whose turn it is (schedule.go), and writes new events (emit.go,
//     emit_part.go).
//
// A delta that has the same form as the one before it skips the first step (run.go).
//
// terminal.go and listing.go read the terminal event, and end.go has the ways in which
// a stream ends. Four kinds of fault have a file each: arguments.go, damage.go,
// repeat.go and thought.go. reasoning.go has the copies of reasoning that some
// clients need, and notes.go has logprobs and annotations.
package delta
