package delta

import "github.com/statefuld/statefuld/internal/wire"

// Internal is the part of a [Stream] that is for statefuld's own packages. It is
// not promised: any release may change or remove it.
type Internal struct{ stream *Stream }

// Internal is for statefuld's own packages, and is not promised.
func (s *Stream) Internal() Internal { return Internal{s} }

// LeadWith makes an item of the caller's, such as a compaction, the first of the
// output. It is a JSON object on one line, with a type and no id. It is sent only
// when the upstream's first item is, or when the response ends without a failure,
// and it outlasts [Stream.Restart]. Call it before there is any output.
func (i Internal) LeadWith(item []byte) { i.stream.lead = item }

// SetResponse replaces [Options.Response] for the events that are still to come.
// Use it for fields that are known only once the upstream has been called.
func (i Internal) SetResponse(response []byte) { i.stream.opts.Response = response }

// SetUsage replaces the upstream's usage in a response that has ended, or is about to
// fail, with a JSON object of the same form. It is for a response that took several calls.
func (i Internal) SetUsage(usage []byte) { i.stream.outcome.Usage, _ = wire.ReadUsage(usage) }

// FindApprovalsWith lets items name an MCP approval request of an earlier response by the
// id that the client knows. find is given the upstream's id, and returns the client's, or "".
func (i Internal) FindApprovalsWith(find func(upstreamID string) string) {
	i.stream.findApproval = find
}
