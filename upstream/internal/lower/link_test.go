package lower

import (
	"fmt"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestWhichSealsCrossALink(t *testing.T) {
	sealed := func(d seal.Data) string {
		return fmt.Sprintf(`{"type":"reasoning","summary":[],"encrypted_content":%q}`, d)
	}
	const own, plain = `{"type":"reasoning","summary":[],"encrypted_content":"OWN"}`, `{"type":"reasoning","summary":[]}`
	signed, farMarked := seal.Data{Signature: "S"}, seal.Data{Origin: "far", Signature: "S"}
	for name, c := range map[string]struct {
		origin     []string
		item, want string
	}{
		"the upstream's own":          {nil, own, own},
		"a far statefuld's":           {nil, sealed(farMarked), sealed(farMarked)},
		"only copies":                 {nil, sealed(seal.Data{Encrypted: []byte(`"OWN"`), SummaryIsCopy: true}), own},
		"our mark alone":              {[]string{"link"}, sealed(seal.Data{Origin: "link"}), plain},
		"our mark on a far seal":      {[]string{"link"}, sealed(seal.Data{Origin: "link", Signature: "S"}), sealed(signed)},
		"our mark around a mark":      {[]string{"link"}, sealed(seal.Data{Origin: "link", Encrypted: rawjson.Quote(farMarked.String())}), sealed(farMarked)},
		"our earlier mark":            {[]string{"link", "host"}, sealed(seal.Data{Origin: "host", Signature: "S"}), sealed(signed)},
		"no mark, and no earlier one": {[]string{"link", ""}, sealed(seal.Data{Encrypted: []byte(`"OWN"`)}), own},
		"another provider's mark":     {[]string{"link"}, sealed(seal.Data{Origin: "other", Signature: "S"}), ""},
	} {
		if got, err := ForLink(wire.Item{JSON: rawjson.Value(c.item)}, LinkMarks{Own: c.origin, Always: c.origin != nil}); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, c.want)
		}
	}
	for item, want := range map[string]string{sealed(seal.Data{Origin: "link", Signature: "S"}): sealed(signed), sealed(farMarked): sealed(farMarked)} {
		if got, err := ForLink(wire.Item{JSON: rawjson.Value(item)}, LinkMarks{Own: []string{"link"}}); err != nil || string(got) != want {
			t.Errorf("a link that marks no longer got %s and %v, want %s", got, err, want)
		}
	}
	if _, err := ForLink(wire.Item{JSON: rawjson.Value(`{"type":"reasoning","encrypted_content":"statefuld.v1.!"}`)}, LinkMarks{}); err == nil {
		t.Error("a damaged seal has crossed")
	}
}
