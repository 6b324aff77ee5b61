package tomledit

import (
	"strings"
	"testing"
)

var (
	ours = []Setting{
		{Path{"model"}, "ours"},
		{Path{"providers", "s"}, map[string]any{"url": `it's "x"`, "auth": map[string]any{"args": []string{"a b"}}}},
		{Path{"memories", "model"}, "ours"},
	}
	ourPaths = []Path{ours[0].Path, ours[1].Path, ours[2].Path}
	files    = []string{
		"", "\uFEFF", "a = 1", "#:schema x\nmodel = 'mine' # why\n", "\uFEFFmodel = 'mine'\r\n[t]\r\nmodel = 'other'\r\n",
		"\"model\" = \"\"\"\n[t]\n\nx\"\"\"\ntext = '''\nmodel = 1\n" + beginMark + "\n'''\n",
		"[providers.s]\n# note\nkey = 'k'\n[providers.t]\nurl = 'u'\n[ providers . 's'.headers ] # h\nh = [\n 1, # one\n]\n",
		"providers = { s = { key = 'k' }, t = { url = 'u' } }\nmemories = { on = true }\n",
		"providers.s.key = 'k'\nproviders.t.url = 'u'\n[[list]]\nmodel = 1\n[[list]]\n",
		"[providers]\ns = { key = 'k' }\n[memories]\nmodel = 'mine'\non = true\n", "[memories]", "[memories.deep]\nx = 1\n[[providers.s.list]]\n",
	}
)

func apply(t *testing.T, text string) string {
	t.Helper()
	applied, err := Apply(text, ours)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return applied
}

func TestRevertKeepsTheUsersLines(t *testing.T) {
	for _, text := range files {
		applied := apply(t, text)
		if v, err := Parse(applied); err != nil || v.At("model") != "ours" || v.At("providers", "s", "key") != nil {
			t.Errorf("%q became %q: %v", text, applied, err)
		}
		if strings.Contains(text, "\r") && strings.Count(applied, "\r") != strings.Count(applied, "\n") {
			t.Errorf("mixed line ends: %q", applied)
		}
		const added = "\n[added]\nx = 1\n"
		got, err := Revert(strings.Replace(applied, "model = 'ours'", "model = 'chosen'", 1)+added, text, ourPaths)
		if err != nil || got != text+added && got != text+"\n"+added {
			t.Errorf("%q came back as %q: %v", text, got, err)
		}
	}
}

func TestRevertNeedsNoComments(t *testing.T) {
	for _, text := range files {
		d := split(apply(t, text))
		got, err := Revert(d.unmarked(nil, false), text, ourPaths)
		if want, _ := Parse(text); err != nil || !want.isMeantBy(got) {
			t.Errorf("%q came back as %q: %v", text, got, err)
		}
	}
}

func TestRevertKeepsWhatWasAddedBetweenTheMarks(t *testing.T) {
	const text = "memories = { on = true }\n"
	edited := strings.Replace(apply(t, text), endMark, "effort = 'high'\nmemories.days = 3\n[projects.p]\ntrust = true\n"+endMark, 1)
	got, err := Revert(edited, text, ourPaths)
	want, _ := Parse("effort = 'high'\nmemories = { on = true, days = 3 }\nprojects.p.trust = true")
	if err != nil || !want.isMeantBy(got) || strings.Contains(got, "#") {
		t.Errorf("%q: %v", got, err)
	}
}

func TestRecoverNeedsNoOriginal(t *testing.T) {
	const text = "model = 'mine'\nother = 1\n[providers.s]\nkey = 'k'\n"
	for _, given := range []string{text, apply(t, text)} {
		if got := Recover(given, append([]Path{{"other"}}, ourPaths...)); got != text {
			t.Errorf("%q gave %q", given, got)
		}
	}
}

func TestAnErrorQuotesNothing(t *testing.T) {
	if _, err := Apply("a = 1\nkey = sk-HIDDEN", ours); err == nil || err.Error() != "line 2 is not valid TOML" {
		t.Error(err)
	}
}

func FuzzSplitLosesNothing(f *testing.F) {
	for _, text := range files {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse(text); err != nil {
			return
		}
		d := split(text)
		if got := d.join(func(s statement) string { return s.text }); got != text {
			t.Errorf("%q became %q", text, got)
		}
		_, _ = Apply(text, ours) // It may refuse, but must not panic.
	})
}
