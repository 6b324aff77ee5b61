package doctor

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
)

func (s setup) command(url string) string {
	words := []string{"statefuld serve --upstream", shellWord(url)}
	if s.api.isTranslated() {
		words = append(words, "--upstream-api", s.api.name)
	}
	if s.profile != "" {
		words = append(words, "--profile", s.profile)
	}
	if len(s.adapt) > 0 {
		words = append(words, "--adapt", strings.Join(s.adapt, ","))
	}
	for _, field := range s.drop {
		words = append(words, "--drop-field", field)
	}
	return strings.Join(words, " ")
}

// headerFlags returns the flags for doctor's headers, with SECRET for any value that may be one.
func (d *doctor) headerFlags() string {
	var flags strings.Builder
	for _, name := range slices.Sorted(maps.Keys(d.opts.Header)) {
		for _, value := range d.opts.Header[name] {
			if baseurl.IsCredential(name) || d.clients[chatAPI].Scrub(value) != value {
				value = "SECRET"
			}
			flags.WriteString(" --upstream-header " + shellWord(name+":"+value))
		}
	}
	return flags.String()
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// writeAdvice writes the end of the report: what was tried, and what to run.
func (r *Report) writeAdvice(b *strings.Builder) {
	if r.IsStatefuld {
		b.WriteString("\n" + nothingToDo + " For advice on its flags, run doctor on its upstream.\n")
		return
	}
	b.WriteString("\nSet-ups, tried with a tool loop:\n")
	for _, s := range r.Setups {
		fmt.Fprintf(b, "  %-10s  %-12s  %s\n", s.Name, s.Verdict, strings.Join(s.Evidence, "; "))
	}
	if len(r.Adaptations)+len(r.StillRefused) > 0 {
		b.WriteString("\nWhat the endpoint refuses:\n")
	}
	for _, a := range r.Adaptations {
		fmt.Fprintf(b, "  %s: needs %s\n", a.NeededFor, strings.TrimSpace(a.Name+" "+a.Field))
		if a.CodexOnly {
			b.WriteString("    Not in the command: a program would get a worse answer in place of an error. Codex gets it unasked.\n")
		}
	}
	for _, refusal := range r.StillRefused {
		fmt.Fprintf(b, "  %s; no adaptation helps\n", refusal)
	}
	if r.Command == "" {
		b.WriteString("\nNo set-up was seen to work, so there is no command to advise.\n")
		return
	}
	fmt.Fprintf(b, "\nTo put statefuld in front of it:\n  %s\n", r.Command)
}
