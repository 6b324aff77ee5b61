package bench

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/state"
)

func TestMadeUpCodeDoesNotFlatterDeflate(t *testing.T) {
	ratio := func(text []byte) float64 {
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
		_, err := w.Write(text)
		testkit.Must(t, err)
		testkit.Must(t, w.Close())
		return float64(len(text)) / float64(packed.Len())
	}
	source := testkit.RealSource(t)
	if actual, madeUp := ratio(source), ratio([]byte(newWriter().code(len(source)))); madeUp > actual || madeUp < actual*0.75 {
		t.Errorf("real code shrinks %.2f times, and ours %.2f", actual, madeUp)
	}
}

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/rollout.jsonl")
	testkit.Must(t, err)
	return string(text)
}

func TestRolloutRequests(t *testing.T) {
	clean := sample(t)
	const want = `[user: one] > [reasoning: hm call a: shell {} call b: shell {}]
[output a: x output b: y] > [assistant: done]
resend [user: two] > [assistant: again]
replace [developer: prompt user: summary user: three] > [assistant: last]
`
	for name, text := range map[string]string{
		"clean": clean, "still being written": clean + `{"timestamp":"2026-12-25T1`,
		"from Windows": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
	} {
		thread, err := ReadRollout(strings.NewReader(text))
		testkit.Must(t, err)
		var got strings.Builder
		for _, s := range thread.Steps {
			fmt.Fprintf(&got, "%s%s%v > %v\n", map[bool]string{true: "resend "}[s.Resend], map[bool]string{true: "replace "}[s.Replace],
				testkit.Transcript(rawjson.Array(s.Input...)), testkit.Transcript(rawjson.Array(s.Output...)))
		}
		if got.String() != want {
			t.Errorf("%s: got\n%s", name, &got)
		}
	}
	for text, want := range map[string]string{"": "not a Codex rollout", `{"type":"other"}`: "not a Codex rollout", strings.Replace(clean, "\n", "\n{\n", 1): "line 2"} {
		if _, err := ReadRollout(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
}

func TestPlayedRolloutAndItsChart(t *testing.T) {
	b := newBench(t)
	thread, err := ReadRollout(strings.NewReader(sample(t)))
	testkit.Must(t, err)
	testkit.Must(t, b.Play(t.Context(), thread))
	testkit.Must(t, b.Play(t.Context(), thread))

	const source = `<b>&"名"`
	report := b.Report(source, true, 1e6)
	var picture struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(report.Chart()), &picture); err != nil || picture.Texts[1] != source {
		t.Errorf("the chart says %q (%v)", picture.Texts, err)
	}
	if sums := report.Ways[1].Cumulative; len(sums) != 8 || sums[7] != 2*sums[3] || !strings.Contains(report.Table(), "estimate") {
		t.Errorf("two equal threads added up to %v", sums)
	}
}

func FuzzRollout(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text string) {
		thread, err := ReadRollout(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, step := range thread.Steps {
			if len(step.Output) == 0 || !rawjson.Valid(rawjson.Array(append(step.Input, step.Output...)...)) {
				t.Fatalf("a step is %s > %s", step.Input, step.Output)
			}
		}
	})
}

func newBench(t *testing.T) *Bench {
	store, err := state.Open(t.Context(), "memory", state.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	b, err := New(store, func(int, int) {})
	testkit.Must(t, err)
	t.Cleanup(func() { b.Close(context.WithoutCancel(t.Context())) })
	return b
}
