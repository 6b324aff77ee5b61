package window

import (
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func floorOf(f *Floors, form, fields string, context ...string) Floor {
	var items []wire.Item
	for _, item := range context {
		items = append(items, wire.Item{JSON: rawjson.Value(item)})
	}
	return f.Of(form, rawjson.Value(fields).Object(), items)
}

func TestFloorCountsOnlyWordsThatEveryTemplateKeeps(t *testing.T) {
	floor := floorOf(&Floors{}, "m", `{"instructions":"Be\nbrief.","tools":[{"description":"not counted"}]}`,
		testkit.User("don't  snake_case ---- \n\n 42"), `{"type":"reasoning","content":[{"text":"not counted"}]}`,
		testkit.Assistant("not counted"), testkit.Call("c", "f", `{"not":"counted"}`), testkit.Output("c", "fog"), testkit.Assistant("It is foggy."),
		`{"type":"message","role":"user","content":[{"type":"input_image","image_url":"data:a,b+c/d"}]}`)
	if floor.Tokens != 2+3+1+3 {
		t.Errorf("got %d", floor.Tokens)
	}
}

func TestCountRaisesTheFloorOnlyOfRequestsThatContinueAlike(t *testing.T) {
	var f Floors
	ask, call, result, answer := testkit.User("one"), testkit.Call("c", "f", "{}"), testkit.Output("c", "two"), testkit.Assistant("three")
	floorOf(&f, "m", `{}`, ask).Raise(100)
	floorOf(&f, "m", `{}`, ask).Raise(50)
	floorOf(&f, "m", `{}`, ask, call, result).Raise(900)
	for name, c := range map[string]struct {
		Floor
		want int
	}{
		"a further step":                   {floorOf(&f, "m", `{}`, ask, call, result, call, result), 901},
		"a message, which drops reasoning": {floorOf(&f, "m", `{}`, ask, call, result, answer, ask), 103},
		"a step after that message":        {floorOf(&f, "m", `{}`, ask, call, result, ask, call, result), 4},
		"another start":                    {floorOf(&f, "m", `{}`, testkit.User("uno"), answer, ask), 3},
		"another model":                    {floorOf(&f, "n", `{}`, ask), 1},
		"other tools":                      {floorOf(&f, "m", `{"tools":[]}`, ask), 1},
	} {
		if c.Tokens != c.want {
			t.Errorf("%s: got %d, want %d", name, c.Tokens, c.want)
		}
	}
}

func TestWhichCountsShowACut(t *testing.T) {
	for _, c := range []struct {
		floor, read int
		want        bool
	}{
		{10, 4096, true}, {4000, 3000, true},
		{4000, 4095, false}, {4000, 3990, false}, {4000, 0, false}, {2000, 100, false}, {10, 5000, false},
	} {
		if got := (Floor{Tokens: c.floor}).ShowsCut(c.read, 4096); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
