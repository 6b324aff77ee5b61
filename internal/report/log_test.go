package report

import (
	"testing"
)

func TestTheSavingCountsOneAcceptedCall(t *testing.T) {
	r := Turn{Calls: []Call{{Sent: 900}, {Sent: 80, Accepted: true}, {Sent: 7, Accepted: true}}}
	if r.bytesOut() != 987 || r.BytesAccepted() != 80 {
		t.Errorf("%d bytes were sent, and %d count", r.bytesOut(), r.BytesAccepted())
	}
}
