package lower

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/upstream/internal/contract"
)

// choose applies tool_choice. takesSearch says that the provider searches by itself, although
// its requests are lowered. It is then offered that tool beside the functions.
func (o *offer) choose(takesSearch bool) (err error) {
	o.chosen, err = o.tools.Choose(o.choice)
	declared := searchIn(o.list, takesSearch)
	if declared == nil {
		return err
	}
	o.dropped = slices.DeleteFunc(o.dropped, func(name string) bool { return tools.IsSearch(strings.TrimPrefix(name, contract.Tool)) })
	choiceType := o.choice.Get("type").Str()
	if choiceType == "allowed_tools" && searchIn(o.choice.Get("tools"), true) == nil {
		return err
	}
	// These providers refuse OpenAI's other options.
	o.search = rawjson.Object{rawjson.Text("type", "web_search"), rawjson.Field("filters", declared.Get("filters").Or(nil))}.Raw()
	switch mode := o.choice.Get("mode").Or(o.choice); {
	case tools.IsSearch(choiceType):
		o.chosen, err = tools.Choice{Mode: rawjson.Quote("required")}, nil
	case err != nil && mode.Str() == "required": // The search is the only tool.
		o.chosen, err = tools.Choice{Mode: mode}, nil
	}
	return err
}

// searchIn returns the first web search in a list of tools, or nil if there is none or none is wanted.
func searchIn(list rawjson.Value, isWanted bool) rawjson.Value {
	if !isWanted {
		return nil
	}
	for tool := range list.Elements() {
		if tools.IsSearch(tool.Get("type").Str()) {
			return tool
		}
	}
	return nil
}
