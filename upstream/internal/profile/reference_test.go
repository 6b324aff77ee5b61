package profile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func spell(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return testkit.Code(value)
	case []string:
		return testkit.Code(value...)
	case []Feature:
		return testkit.Code(value...)
	case rawjson.Object:
		for _, member := range value {
			parts = append(parts, testkit.Code(member.Name+"="+string(member.Value)))
		}
	case map[API]Routing:
		for _, api := range slices.Sorted(maps.Keys(value)) {
			place := "the field "
			if value[api].Header != "" {
				place = "the header "
			}
			parts = append(parts, "in "+place+testkit.Code(value[api].Field, value[api].Header)+" on "+testkit.Code(api))
		}
	}
	return strings.Join(parts, ", and ")
}

// sentences describes the fields that a profile or a rule has set, but for those that the page shows in another way.
func sentences(t *testing.T, row any, shown ...string) (all []string) {
	for f, value := range reflect.ValueOf(row).Fields() {
		if value.IsZero() || slices.Contains(shown, f.Name) {
			continue
		}
		if f.Tag.Get("says") == "" {
			t.Errorf("%s needs the tag says", f.Name)
		}
		all = append(all, strings.Replace(f.Tag.Get("says"), "%s", spell(value.Interface()), 1))
	}
	return all
}

func TestReferencePage(t *testing.T) {
	page := testkit.NewPage("Profiles")
	page.Text("A profile says what an upstream accepts. Name one with `--profile`, or with `profile` in the config file. The default, " +
		"`auto`, goes by the upstream's host, and for any other host picks `native` on the Responses API and `plain` on the others. A " +
		"named profile keeps its meaning in later versions, but the choice of `auto` may change. The hosted providers' profiles come " +
		"from their docs, SDKs and other clients' code, and are tested only against mocks.")
	page.Text("`native` is only for the Responses API. On any other API, every profile starts from `plain` and adds to it. A profile " +
		"*passes* a field if it sends the client's value on, and *sets* one if it supplies a value where the client gave none. An " +
		"effort that a model does not take becomes the nearest one that it does, and a tie goes to the higher. Where several rows name " +
		"a model's efforts, the first counts.")
	page.Text("A *routing key* sends all the requests of a thread to the server that has its prompt cached. It is the request's " +
		"`prompt_cache_key`, or else a hash that stands for the thread. `--drop-field prompt_cache_key` turns it off.")
	pattern := strings.NewReplacer("(?i)^(", "", `)(\D|$|\b)`, "")
	for _, p := range All {
		page.Text("## " + p.Name)
		facts := sentences(t, p, "Name", "Rules")
		if !p.Native {
			facts = append(facts, "On Responses it lowers the request to simpler forms.")
		}
		page.Text("- " + strings.Join(facts, "\n- "))
		if p.Rules != nil {
			page.Table("API", "Models, by a pattern for the start of the name", "What else it does")
		}
		for _, rule := range p.Rules {
			names := "any"
			if rule.Models != nil {
				names = testkit.Code(pattern.Replace(rule.Models.String()))
			}
			page.Row(cmp.Or(testkit.Code(rule.API), testkit.Code(Responses, Chat)), names, strings.Join(sentences(t, rule, "API", "Models"), " "))
		}
	}
	page.Check(t, "profiles.md")
}
