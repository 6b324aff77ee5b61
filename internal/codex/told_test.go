package codex

import (
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func livePolicy(more http.Header) Policy {
	more.Set("Originator", "codex_exec")
	return new(Threads).PolicyFor(Request{Header: more, IsLive: true})
}

func TestEachChangeIsNewsOnce(t *testing.T) {
	p, told := livePolicy(http.Header{}), Told{}
	for i, step := range []struct {
		Serving
		want string
	}{
		{Serving{Asked: "alias", Model: "a", Adapted: []string{"plain"}}, ""},
		{Serving{Asked: "a", Model: "a", Adapted: []string{"fewer_tools"}}, "`a` takes only so many tools, so some are left out."},
		{Serving{Asked: "a", Model: "a", Adapted: []string{"fewer_tools", "fewer_images"}}, "`a` takes only so many images, so the oldest are left out."},
		{Serving{Asked: "a", Model: "a", Adapted: []string{wire.OwnCallLimit}}, "`a` reached statefuld's limit on tool calls in one response, so it was told to answer with what it had."},
		{Serving{Asked: "a", Model: "b", IsFallback: true}, "`b` is answering as a fallback for `a`."},
		{Serving{Asked: "a", Model: "b", IsFallback: true, Adapted: []string{"bad_image"}}, "`b` refused an image, so each image that it refuses is left out."},
		{Serving{Asked: "a", Model: "b", IsFallback: true, Adapted: []string{"bad_image"}, BadImages: 2}, "`b` has refused 2 images in all."},
		{Serving{Asked: "a", Model: "c`\n\x1b", IsFallback: true}, "`c???` is answering as a fallback for `a`."},
		{Serving{Asked: "a", Model: "a"}, "The fallback has stopped, and `a` is answering."},
		{Serving{Asked: "a", Model: "b", IsFallback: true}, "`b` is answering as a fallback for `a`."},
	} {
		news := told.News(step.Serving)
		told = told.With(wire.Item{JSON: p.Notice(news...)})
		if got, again := strings.Join(news, " "), told.News(step.Serving); got != step.want || again != nil {
			t.Errorf("step %d told %q and then %q, want %q once", i, got, again, step.want)
		}
	}
}

func TestToldIsBounded(t *testing.T) {
	p := livePolicy(http.Header{})
	told := Told{}.With(wire.Item{JSON: p.Notice("`b`" + fallbackAnswers + "`a`.")})
	for range 3 * maxTold {
		told = told.With(wire.Item{JSON: p.Notice("Something.")})
	}
	if len(told.texts) != maxTold || !told.has(fallbackAnswers) {
		t.Errorf("it holds %q", told.texts)
	}
}

func TestOnlyTheSideNextToCodexGivesNotices(t *testing.T) {
	for _, header := range []http.Header{
		{wire.LinkHeader: {wire.LinkWait}}, {wire.LoopHeader: {"NEAR, FAR"}}, {"X-Codex-Turn-Metadata": {`{"request_kind":"compaction"}`}},
	} {
		if notice := livePolicy(header).Notice("Hello."); notice != nil {
			t.Errorf("%v got %s", header, notice)
		}
	}
}

func TestOnlyNoticesAreRemoved(t *testing.T) {
	for item, isKept := range map[string]bool{
		`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"statefuld: x\u2063"}]}`: false,
		`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":" "}]}`:                  false,
		`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"statefuld: x"}]}`:       true,
		`{"type":"message","role":"user","phase":"commentary","content":[{"type":"input_text","text":"statefuld: x\u2063"}]}`:       true,
		`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"statefuld: commentary\u2063"}]}`:             true,
	} {
		one := wire.Item{JSON: []byte(item)}
		if rest := new(Notices).Remove([]wire.Item{one}); (len(rest) == 1) != isKept || isAnswer(one) != isKept {
			t.Errorf("%s left %d items", item, len(rest))
		}
	}
}
