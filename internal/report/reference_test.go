package report

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

// captures returns what the pattern's first group matches.
func captures(text, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// The keys are taken from the source, since no one turn would log them all.
func TestReferencePageOfTheLog(t *testing.T) {
	var source strings.Builder
	for _, path := range []string{"log.go", "requestname.go", "refusal.go", "../../httpapi/keylog.go", "../../httpapi/outagelog.go", "../../httpapi/errorreply.go"} {
		content, err := os.ReadFile(path)
		testkit.Must(t, err)
		source.Write(content)
	}
	undescribed := map[string]bool{}
	written := captures(source.String(), `(?:\.text|\.count|slog\.[A-Z]\w+)\("(\w+)"`)
	for _, arguments := range captures(source.String(), `ogger\.(?:Info|Warn|Error)\((.*)`) {
		written = append(written, captures(arguments, `, "(\w+)", `)...)
	}
	for _, key := range written {
		undescribed[key] = true
	}
	comments := regexp.MustCompile(`\r?\n// {5}`).ReplaceAllString(source.String(), " ")

	page := testkit.NewPage("The log")
	page.Text("Each turn ends with one line. A request or a WebSocket frame that fails outside a turn gets a line of another kind. " +
		"[Monitoring](../monitoring.md) shows how to read them.")
	page.Table("`msg`", "When it is logged")
	for _, item := range captures(comments, `//   - msg="(.*)`) {
		message, when, _ := strings.Cut(item, `": `)
		page.Row(testkit.Code(message), when)
	}
	page.Text("`refused a request`, `refused a key` and `unavailable` are limited, so that a flood of one kind hides no other. In ten " +
		"seconds each gets at most ten lines, and only one for each path, peer or cause.")
	page.Text("## Keys")
	page.Text("A key that does not apply to a line is left out.")
	page.Table("Key", "Meaning")
	for _, item := range captures(comments, `//   - (\w+: .*)`) {
		key, meaning, _ := strings.Cut(item, ": ")
		if !undescribed[key] {
			t.Errorf("%s is described twice, or is not logged", key)
		}
		delete(undescribed, key)
		page.Row(testkit.Code(key), meaning)
	}
	if len(undescribed) > 0 {
		t.Errorf("the comments of the functions that log %v do not describe them", slices.Sorted(maps.Keys(undescribed)))
	}
	page.Check(t, "log.md")
}

func TestReferencePageOfTheMetrics(t *testing.T) {
	// Prometheus gives a metric's type only with a series, so each needs one.
	m := NewMetrics()
	m.Watch(Watched{Store: func() StoreHealth { return StoreHealth{} }, Upstreams: func() []UpstreamHealth { return []UpstreamHealth{{}} }})
	m.ClientReceived.WithLabelValues("http")
	(&Turn{
		Repairs: []string{"a"}, Adapted: []string{"a"}, PrefixChanged: "a", FromCache: new(true), LoadTime: 1, Calls: []Call{{UntilEnd: 1}}, Usage: &wire.Usage{},
	}).Count(m)
	families, err := m.registry.Gather()
	testkit.Must(t, err)

	page := testkit.NewPage("Metrics")
	page.Text("`/metrics` has these for Prometheus, beside the usual ones of Go and of the process. No label takes a value that a client " +
		"chooses, so the number of series is bounded. [Monitoring](../monitoring.md) has alerts for them.")
	page.Table("Metric", "Type", "Labels", "What it measures")
	var listed []string
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "statefuld_") {
			continue
		}
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		listed = append(listed, family.GetName())
		page.Row(testkit.Code(family.GetName()), strings.ToLower(family.GetType().String()), testkit.Code(labels...), family.GetHelp())
	}
	registered := make(chan *prometheus.Desc)
	go func() {
		defer close(registered)
		m.registry.Describe(registered)
	}()
	for desc := range registered {
		if name := captures(desc.String(), `fqName: "(statefuld_\w+)"`); name != nil && !slices.Contains(listed, name[0]) {
			t.Errorf("%s is not on the page; give it a series in this test", name[0])
		}
	}
	page.Check(t, "metrics.md")
}
