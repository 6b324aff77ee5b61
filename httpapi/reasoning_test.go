package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream"
)

func TestReasoningSurvivesEveryClient(t *testing.T) {
	t.Parallel()
	const content = `"summary":[],"content":[{"type":"reasoning_text","text":"THOUGHT"}]`
	chat := func(delta string) []string {
		return []string{testkit.Chunk("%s", delta), testkit.Chunk(`{"content":"Hi"}`), testkit.Finish("stop")}
	}
	raw := testkit.WithoutDeltas(`{"type":"reasoning",`+content+`}`, testkit.Assistant("Hi"))
	encrypted := testkit.WithoutDeltas(`{"type":"reasoning",`+content+`,"encrypted_content":"OWN"}`, testkit.Assistant("Hi"))
	tagged := testkit.Events(testkit.Assistant("<think>THOUGHT</think>Hi"))
	upstreams := map[string]struct {
		options     upstream.Options
		events      []string
		want        []string // in the next request
		sealsAtOnce bool     // output_item.added has a seal
	}{
		"chat":             {upstream.Options{API: "chat"}, chat(`{"reasoning":"THOUGHT"}`), []string{`"reasoning":"THOUGHT"`}, true},
		"chat tags":        {upstream.Options{API: "chat"}, chat(`{"content":"<think>THOUGHT</think>"}`), []string{`<think>THOUGHT</think>`}, true},
		"plain":            {upstream.Options{Profile: "plain"}, raw, []string{content}, false},
		"plain encrypted":  {upstream.Options{Profile: "plain"}, encrypted, []string{content, `"OWN"`}, false},
		"native":           {upstream.Options{Profile: "native"}, raw, strings.SplitN(content, ",", 2), false},
		"native encrypted": {upstream.Options{Profile: "native"}, encrypted, append(strings.SplitN(content, ",", 2), `"OWN"`), false},
		"native tags":      {upstream.Options{Profile: "native"}, tagged, strings.SplitN(content, ",", 2), true},
	}
	clients := map[string]struct {
		drops     []string // from the reasoning item
		fromAdded bool     // it reads encrypted_content only in output_item.added
	}{
		"everything":        {},
		"seal":              {drops: []string{"id", "content", "summary"}},
		"summary and seal":  {drops: []string{"content"}},
		"content and seal":  {drops: []string{"summary"}},
		"added":             {fromAdded: true},
		"added and summary": {drops: []string{"content"}, fromAdded: true},
	}
	for name, u := range upstreams {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config{upstream: u.options})
			r.up.Always(testkit.Stream(u.events...))
			c := r.client()
			first := c.Must(`"input":"go","reasoning":{"summary":"auto"}`)
			thought := first.Items()[0]
			if testkit.TextOf(thought.Get("summary")) != "THOUGHT" {
				t.Errorf("no summary in %s", thought)
			}
			c.Must(`"input":"on","previous_response_id":%q`, first.ID())
			wantThoughtOnce(t, "chained", r.up.Last(), u.want)
			for client, keeps := range clients {
				item := thought.Object().Without(keeps.drops...)
				if keeps.fromAdded && !u.sealsAtOnce {
					continue
				}
				if keeps.fromAdded {
					item = item.With(rawjson.Field("encrypted_content", first[2].Get("item", "encrypted_content")))
				}
				c.Must(`"input":[%s,%s,%s,%s]`, testkit.User("go"), item.Raw(), first.Items()[1], testkit.User("on"))
				wantThoughtOnce(t, client, r.up.Last(), u.want)
			}
		})
	}
}

// wantThoughtOnce checks that a request has the thought once, in the wanted form, and no seal.
func wantThoughtOnce(t *testing.T, client string, request testkit.Request, fragments []string) {
	t.Helper()
	body := string(request.Body)
	ok := strings.Count(body, "THOUGHT") == 1 && !strings.Contains(body, "statefuld.v1")
	for _, fragment := range fragments {
		ok = ok && strings.Contains(body, fragment)
	}
	if !ok {
		t.Errorf("%s: the upstream got %s", client, body)
	}
}

func TestSummaryAloneGoesBackToChat(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{API: "chat"}})
	r.up.Always(testkit.Stream(testkit.Chunk(`{"reasoning_content":"THOUGHT"}`), testkit.Chunk(`{"content":"Hi"}`), testkit.Finish("stop")))
	c := r.client()
	items := c.Must(`"input":"go","reasoning":{"generate_summary":"concise"}`).Items()
	for _, dropped := range [][]string{{"id", "content"}, {"summary"}} {
		item := items[0].Object().Without(append(dropped, "encrypted_content")...)
		c.Must(`"input":[%s,%s,%s,%s]`, testkit.User("go"), item.Raw(), items[1], testkit.User("on"))
		if body := string(r.up.Last().Body); !strings.Contains(body, `"reasoning_content":"THOUGHT"`) {
			t.Errorf("without %s, the upstream got %s", dropped, body)
		}
	}
}

func TestReasoningIsCopiedOnlyWhereItIsNeeded(t *testing.T) {
	t.Parallel()
	r := newRig(t, config{upstream: upstream.Options{API: "chat"}})
	r.up.Always(testkit.Stream(testkit.Chunk(`{"reasoning":"THOUGHT"}`), testkit.Chunk(`{"content":"Hi"}`), testkit.Finish("stop")))
	for _, k := range []struct {
		isCodex bool
		summary string
	}{{true, `"auto"`}, {false, `null`}, {false, `"none"`}} {
		c := r.client()
		if k.isCodex {
			c.Header = http.Header{"Originator": {"codex_cli_rs"}, "Authorization": {"Bearer sk-one"}}
		}
		thought := c.Must(`"input":"go","reasoning":{"summary":%s}`, k.summary).Items()[0]
		sealed, err := seal.Open(thought.Get("encrypted_content"))
		testkit.Must(t, err)
		if !thought.Get("summary").Blank() || (sealed.Text == nil) != k.isCodex {
			t.Errorf("%+v: got %s, sealed %+v", k, thought, sealed)
		}
	}
}
