package chat

import (
	"slices"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func TestLateSignatureRejoinsItsThought(t *testing.T) {
	spell := strings.NewReplacer("T,", `"type":"reasoning.text",`, "'", `"`).Replace
	for name, c := range map[string]struct{ entries, want string }{
		"a signature alone":    {`{T,'index':0,'text':'a'},{T,'index':0,'signature':'S','text':''}`, `{T,'index':0,'text':'a','signature':'S'}`},
		"with the rest":        {`{T,'text':'a'},{T,'text':'b','signature':'S'}`, `{T,'text':'ab','signature':'S'}`},
		"no type and no index": {`{T,'index':0,'text':'a'},{'signature':'S'}`, `{T,'index':0,'text':'a','signature':'S'}`},
		"past another entry":   {`{T,'index':0,'text':'a'},{T,'index':1,'text':'b'},{T,'index':0,'signature':'S'}`, `{T,'index':0,'text':'a','signature':'S'},{T,'index':1,'text':'b'}`},
		"a signed thought":     {`{T,'text':'a','signature':'S'},{T,'text':'b'},{T,'signature':'Z'}`, `{T,'text':'a','signature':'S'},{T,'text':'b','signature':'Z'}`},
		"two signatures":       {`{T,'text':'a','signature':'S'},{T,'text':'','signature':'Z'}`, ""},
		"another index":        {`{T,'index':0,'text':'a'},{T,'index':1,'text':'','signature':'S'}`, ""},
		"another type":         {`{T,'text':'a'},{'type':'reasoning.encrypted','signature':'S'}`, ""},
	} {
		if c.want == "" {
			c.want = c.entries
		}
		got := rejoin(slices.Collect(rawjson.Value("[" + spell(c.entries) + "]").Elements()))
		if string(got) != "["+spell(c.want)+"]" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
