package httpapi

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

// These tests combine a fallback or an adaptation with another feature.

func TestHalfAnAnswerIsReplacedOnlyIfNobodyHasSeenIt(t *testing.T) {
	t.Parallel()
	for stream, wantCalls := range map[string]int{"false": 1, "true": 0} {
		r, first, second := twoProviders(t, "chat", "chat")
		first.Always(testkit.Stream(testkit.Chunk(`{"content":"half of an "}`)))
		reply := r.client().Do(http.MethodPost, "/v1/responses", `{"model":"first","input":"go","stream":`+stream+`}`)
		if second.Last().N != wantCalls || wantCalls > 0 && (reply.Status != http.StatusOK || bytes.Contains(reply.Body, []byte("half"))) {
			t.Errorf("stream %s: the fallback had %d calls, and the client got %s", stream, second.Last().N, reply.Body)
		}
	}
}

func TestALearnedPlainProfileStillFitsItsContext(t *testing.T) {
	t.Parallel()
	for _, field := range []string{`"truncation":"auto"`, onOverflow} {
		r, model := newRig(t, config{}), &smallModel{}
		r.up.Always(func(w http.ResponseWriter, call testkit.Request) {
			if bytes.Contains(call.Body, []byte(`"developer"`)) {
				testkit.Refuse(http.StatusBadRequest, "Unexpected message role: developer")(w, call)
				return
			}
			model.reply(w, call)
		})
		c := r.client()
		id := c.Must(`"input":[{"role":"developer","content":"POLICY"},%s,%s],%s`, factHistory(7), testkit.User("go"), field).ID()
		c.Must(`"previous_response_id":%q,"input":[%s,%s],%s`, id, factHistory(7), testkit.User("on"), field)
	}
}

const pictureMessage = `{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}`

// textOnlyRig has a small model that refuses images.
func textOnlyRig(t *testing.T) (*rig, *smallModel) {
	r, model := newRig(t, config{upstream: upstream.Options{API: "chat"}}), &smallModel{}
	r.up.Always(func(w http.ResponseWriter, call testkit.Request) {
		if bytes.Contains(call.Body, []byte("image_url")) {
			testkit.Refuse(http.StatusBadRequest, "This model does not support image input.")(w, call)
			return
		}
		model.reply(w, call)
	})
	return r, model
}

func TestASummaryDoesNotChangeWhichImageIsNew(t *testing.T) {
	t.Parallel()
	r, _ := textOnlyRig(t)
	step := testkit.Call("c", "read", "{}") + "," + testkit.Output("c", strings.Repeat("filler ", smallWindow/3))
	r.client().Must(`"input":[%s,%s],%s`, pictureMessage, step, onOverflow)

	const atOnce = `"context_management":[{"type":"compaction","compact_threshold":1000}]`
	if turn := r.client().Ask(`"input":[%s,%s],%s`, factHistory(4), pictureMessage, atOnce); !strings.Contains(turn.Error().Get("message").Str(), "image input") {
		t.Errorf("a new image was left out: %s", turn.Last())
	}
}

func TestAnOldImageDoesNotBlockASummaryInPieces(t *testing.T) {
	t.Parallel()
	for _, overALink := range []bool{false, true} {
		r, model := textOnlyRig(t)
		if overALink {
			r = serve(t, r.url+"/v1", config{upstream: upstream.Options{API: "websocket", Key: "sk-far"}})
		}
		reply := r.client().Do(http.MethodPost, "/v1/responses/compact", `{"model":"m","input":[`+pictureMessage+`,`+factHistory(14)+`]}`)
		if reply.Status != http.StatusOK || model.summariesWritten() < 2 {
			t.Errorf("over a link: %v; got %d after %d summaries: %s", overALink, reply.Status, model.summariesWritten(), reply.Body)
		}
	}
}
