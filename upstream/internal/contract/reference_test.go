package contract

import (
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

var fateWords = map[Fate]string{Sent: "sent", Ours: "ours", Taken: "ours", Needless: "needless", Dropped: "**dropped**", Refused: "**refused**"}

var sections = []struct{ title, prefix string }{
	{"Fields", ""}, {"Values of `include`", Include}, {"Tools", Tool}, {"Options of a function or a custom tool", ToolMember}, {"Items", Item},
}

func prefixOf(clause Clause) string {
	for _, section := range sections[1:] {
		if strings.HasPrefix(clause.Name, section.prefix) {
			return section.prefix
		}
	}
	return ""
}

func noteOf(clause Clause) string {
	var takers []string
	for _, p := range profile.All {
		if slices.Contains(p.ChatFields, clause.Name) {
			takers = append(takers, "`"+p.Name+"`")
		}
	}
	if takers == nil {
		return clause.Note
	}
	return strings.TrimSpace(clause.Note + " On Chat, it is sent with the profile " + strings.Join(takers, " or ") + ".")
}

func TestReferencePage(t *testing.T) {
	page := testkit.NewPage("What becomes of each part of a request")
	page.Text("statefuld does what was asked, refuses it by name, or says in the response that it was left out. These tables have every " +
		"field, tool type and item type of OpenAI's Go SDK.")
	page.Text("Each column is a kind of upstream. *Native* is a Responses upstream that gets the request as it was written, and *Plain* is " +
		"one that gets it [lowered](../adaptation.md) to simpler forms. Requests for *Chat* Completions and for Anthropic's *Messages* " +
		"API are always lowered. Anything that is not listed is sent to a native upstream, and dropped for the others. Over a link, " +
		"the far side decides.")
	page.Table("Word", "Meaning")
	page.Row(fateWords[Sent], "The upstream gets it, in the form that its API has.")
	page.Row(fateWords[Ours], "statefuld acts on it itself.")
	page.Row(fateWords[Needless], "It makes no difference to the answer, so it is left out and not reported.")
	page.Row(fateWords[Dropped], "It is left out, and the response says so. `--pass-field NAME` sends a field all the same.")
	page.Row(fateWords[Refused], "The request gets a 400 that names it, because the answer would be wrong without it. `--pass-field` sends it too.")
	page.Text("The response's `statefuld.dropped` has up to 64 names, each a field's name, `tools.TYPE`, `tools[].OPTION`, `input.TYPE` or " +
		"`include.VALUE`. It also lists a setting that `--drop-field` or an adaptation took out, but no value that asks for nothing, " +
		"such as `service_tier: \"auto\"`. It is absent when nothing was lost, and Codex never gets it.")
	for _, section := range sections {
		page.Text("## " + section.title)
		page.Table("Name", "Native", "Plain", "Chat", "Messages", "Note")
		for _, clause := range Table {
			if f := clause.Fates; prefixOf(clause) == section.prefix {
				page.Row(testkit.Code(strings.TrimPrefix(clause.Name, section.prefix)),
					fateWords[f[Native]], fateWords[f[Plain]], fateWords[f[Chat]], fateWords[f[Messages]], noteOf(clause))
			}
		}
	}
	page.Check(t, "contract.md")
}
