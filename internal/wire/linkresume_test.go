package wire

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const requestName = "ABCDEFGHIJKLMNOP"

func TestBadLinkRequestsAreRefused(t *testing.T) {
	for frame, param := range map[string]string{
		`{"statefuld_after":1}`:       linkName,
		`{"statefuld_request":"ABC"}`: linkName,
		`{"statefuld_request":"` + requestName + `","statefuld_after":-1}`:  linkAfter,
		`{"statefuld_request":"` + requestName + `","statefuld_after":"1"}`: linkAfter,
	} {
		if r, _, err := ReadLinkRequest(rawjson.Value(frame).Object()); err == nil || AsError(err).Param != param || r != (LinkRequest{}) {
			t.Errorf("%s gave %+v and %v", frame, r, err)
		}
	}
}

func TestALinkStateIsOfOneRequest(t *testing.T) {
	for name, want := range map[string]LinkState{requestName: LinkGone, "another": ""} {
		if got, isState := ReadLinkState(LinkGone.Event(requestName), name); got != want || !isState {
			t.Errorf("%s read %q", name, got)
		}
	}
}

func FuzzLinkMessages(f *testing.F) {
	f.Add([]byte(LinkRequest{Name: requestName, IsResume: true, After: 7}.Members().With(rawjson.Text("model", "m")).Raw()))
	f.Add(LinkGone.Event(requestName))
	f.Fuzz(func(t *testing.T, message []byte) {
		if state, isState := ReadLinkState(message, requestName); state != "" && !isState {
			t.Errorf("an event of the answer has the state %q", state)
		}
		if !rawjson.IsObject(message) {
			return
		}
		r, others, err := ReadLinkRequest(rawjson.Value(message).Object())
		if err != nil || r.Name == "" {
			return
		}
		again, _, err := ReadLinkRequest(r.Members())
		if err != nil || again != r || r.After < 0 || others.Get(linkName) != nil || others.Get(linkAfter) != nil {
			t.Errorf("%+v became %+v and %v, and left %s", r, again, err, others.Raw())
		}
	})
}
