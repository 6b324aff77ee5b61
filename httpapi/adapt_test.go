package httpapi

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func TestAnAdaptedResponseSaysSoAndStoresWhatWasSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{API: "chat"}})
	r.up.Then(testkit.Refuse(http.StatusBadRequest, "This model takes no image input."))
	c := r.client()
	turn := c.Must(`"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:PIXELS"}]},%s]`, testkit.User("go"))

	stored := c.Do(http.MethodGet, "/responses/"+turn.ID(), "").Body
	for _, response := range []rawjson.Value{turn.Last().Get("response"), stored} {
		if got := string(response.Get("statefuld")); got != `{"adapted":["text_only"]}` {
			t.Errorf("statefuld is %s", got)
		}
	}
	items, metrics := c.Do(http.MethodGet, "/responses/"+turn.ID()+"/input_items", "").Body, c.Do(http.MethodGet, "/metrics", "").Body
	if !bytes.Contains(items, []byte("PIXELS")) || bytes.Contains(r.up.Last().Body, []byte("PIXELS")) {
		t.Errorf("stored %s, and sent %s", items, r.up.Last().Body)
	}
	if !bytes.Contains(metrics, []byte(`statefuld_adaptations_total{adaptation="text_only"} 1`)) || !strings.Contains(r.log.String(), "adapted=text_only") {
		t.Errorf("the metrics or the log lack it:\n%s", r.log.String())
	}
	if note := c.Must(`"input":"go"`).Last().Get("response", "statefuld"); note != nil {
		t.Errorf("a response that was not adapted has %s", note)
	}
}
