package upstream

import (
	"cmp"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

// fillTap gives the tap of a call that has ended all that it did not hear from the endpoint.
func (c *call) fillTap(err error) {
	tap := c.told.Tap
	tap.IsLink, tap.Fields, tap.Context = c.provider.kind.KeepsState, c.plan.Fields, c.context
	for _, item := range c.result.Output {
		tap.Answer = append(tap.Answer, item.JSON)
	}
	tap.IsFallback = c.told.IsFallback
	if key := c.keys.key; key != nil {
		tap.KeyNumber = key.Number
	}
	for _, p := range c.plan.table.providers { // A tool's output may show any provider's key to this one.
		tap.Keys = append(tap.Keys, p.endpoint.Secrets()...)
	}
	f := upstreamFailure(err)
	if f != nil {
		tap.Status = cmp.Or(tap.Status, f.Status)
	}
	if c.unsendable != nil || f != nil && f.Unsent {
		return
	}
	tap.Request, tap.Adapted = c.encoded.Body, c.encoded.Adapted.Names()
	if c.encoded.Unwritten != nil {
		tap.Request = wholeBody(c.encoded.Unwritten)
	}
}

// wholeBody writes a request as a link would send it to a far side that had none of it.
func wholeBody(r *lower.Request) *rawjson.Body {
	var body, list rawjson.Body
	body.Open(r.Fields, "input")
	for _, item := range r.Context {
		list.Entry("")
		list.Raw(item.JSON)
	}
	body.Close(&list)
	return &body
}
