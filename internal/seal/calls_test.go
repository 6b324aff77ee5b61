package seal

import (
	"reflect"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

func reasoningWith(encrypted string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", "reasoning"), rawjson.Text("encrypted_content", encrypted)}.Raw()
}

func TestACarrierOpensAsItWasSealed(t *testing.T) {
	calls := []Call{{ID: "a", Name: "n", Arguments: "{", Output: strings.Repeat("é", 1<<16), Sources: []Source{{URL: "u"}}}}
	carrier := Carrier(calls)
	encrypted := carrier.Get("encrypted_content")
	if other, err := Open(encrypted); other != nil || err != nil || len(carrier) > 1<<15 {
		t.Errorf("earlier releases would read these %d bytes as %v, %v", len(carrier), other, err)
	}
	marked := reasoningWith(Data{Origin: "0123456789abcdef", Encrypted: encrypted}.String())
	for _, item := range []rawjson.Value{carrier, marked} {
		if got, err := OpenCalls(item); err != nil || !reflect.DeepEqual(got, calls) {
			t.Errorf("got %d calls, %v", len(got), err)
		}
	}
}

func TestACarrierIsNotTrusted(t *testing.T) {
	padded := Carrier([]Call{{ID: "a", Name: "n", Output: strings.Repeat("x", 1<<20)}}).Get("encrypted_content").Str()
	for name, item := range map[string]rawjson.Value{
		"it grows too much": reasoningWith(padded[:len(callsPrefix)+4000]),
		"no base64":         reasoningWith(callsPrefix + "!"),
		"not compressed":    reasoningWith(callsPrefix + "W10"),
		"no name":           Carrier([]Call{{ID: "a"}}),
	} {
		if _, err := OpenCalls(item); err == nil {
			t.Errorf("%s: it was opened", name)
		}
	}
}

func FuzzOpenCalls(f *testing.F) {
	f.Add(Carrier([]Call{{ID: "a", Name: "n"}}).Get("encrypted_content").Str())
	f.Fuzz(func(t *testing.T, encrypted string) {
		if calls, err := OpenCalls(reasoningWith(encrypted)); err != nil && calls != nil {
			t.Errorf("got both %v and %v", calls, err)
		}
	})
}
