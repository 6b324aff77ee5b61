package wire

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// The near side of a link names each request, so that it can come back for the answer on another socket.
// It does that with a response.create that has only the name, and the number of events that it has.
// A response.interrupt with the name in place of a response's id cancels the request that its socket is reading.
const (
	linkName  = "statefuld_request"
	linkAfter = "statefuld_after"
)

var linkNameForm = regexp.MustCompile(`^[A-Za-z0-9]{16,64}$`)

// A LinkRequest is what a response.create says about resuming.
type LinkRequest struct {
	Name     string // empty if the request cannot be resumed
	IsResume bool   // it asks only for the rest of an earlier request's answer
	After    int    // the number of that answer's events that have arrived
}

// Members returns the members of a response.create that say r.
func (r LinkRequest) Members() rawjson.Object {
	members := rawjson.Object{rawjson.Text(linkName, r.Name)}
	if r.IsResume {
		members = append(members, rawjson.Field(linkAfter, rawjson.Value(strconv.Itoa(r.After))))
	}
	return members
}

// ReadLinkRequest reads what the members of a response.create say about resuming, and returns the other members.
func ReadLinkRequest(members rawjson.Object) (r LinkRequest, others rawjson.Object, err error) {
	name, after := members.Get(linkName), members.Get(linkAfter)
	if name == nil && after == nil {
		return r, members, nil
	}
	if !linkNameForm.Match(name.Text()) {
		return r, nil, BadParam(linkName, "must be 16 to 64 letters and digits.")
	}
	if after != nil {
		if r.After, err = strconv.Atoi(string(after)); err != nil || r.After < 0 {
			return LinkRequest{}, nil, BadParam(linkAfter, "must be a number of events.")
		}
	}
	r.Name, r.IsResume = name.Str(), after != nil
	return r, members.Without(linkName, linkAfter), nil
}

// A LinkState is what the far side of a link says of a named request. The event that says it is no part of the answer.
type LinkState string

// After each state but the first, nothing more comes until the near side asks again.
const (
	LinkTaken   LinkState = "taken"   // the far side has the request, and the answer's events follow
	LinkUnknown LinkState = "unknown" // it knows of no such request, and will not run one that is still on its way
	LinkGone    LinkState = "gone"    // the request has run, but the rest of its answer is not kept
	LinkLater   LinkState = "later"   // it cannot tell just now
)

const linkStateStart = `{"type":"statefuld.link",`

// Event returns the event that says a state. That of [LinkTaken] comes in every turn, so it leaves out the name.
func (s LinkState) Event(name string) []byte {
	event := rawjson.Object{rawjson.Text("type", "statefuld.link"), rawjson.Text("state", string(s))}
	if s != LinkTaken {
		event = append(event, rawjson.Text(linkName, name))
	}
	return event.Raw()
}

// ReadLinkState reports whether an event says a state. The state is empty if it is that of another request.
func ReadLinkState(event rawjson.Value, name string) (_ LinkState, isState bool) {
	if !bytes.HasPrefix(event, []byte(linkStateStart)) {
		return "", false
	}
	if about := event.Get(linkName); about != nil && about.Str() != name {
		return "", true
	}
	return LinkState(event.Get("state").Str()), true
}
