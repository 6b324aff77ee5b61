package seal

import (
	"reflect"
	"testing"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Seals live in clients' files, so this one must open for good.
func TestSealFormat1(t *testing.T) {
	const sealed = "statefuld.v1.eyJzdW1tYXJ5IjoicyIsImZpZWxkIjoicmVhc29uaW5nIiwiZGV0YWlscyI6WzFdLCJleHRyYSI6eyJhIjoxfSwiY2FsbHMiOnsiYyI6eyJiIjoyfX19"
	want := &Data{Summary: "s", Field: "reasoning", Details: rawjson.Value(`[1]`), Extra: rawjson.Value(`{"a":1}`), Calls: map[string]rawjson.Value{"c": rawjson.Value(`{"b":2}`)}}
	if got, err := Open(rawjson.Quote(sealed)); err != nil || !reflect.DeepEqual(got, want) || want.String() != sealed {
		t.Errorf("opened %+v (%v); sealed %s", got, err, want)
	}
	if _, err := Open(rawjson.Quote(sealed[:len(sealed)-9])); err == nil {
		t.Error("a seal that is cut short opened")
	}
}

func TestWindowSeal(t *testing.T) {
	const sealed = "statefuld.v1.window.eyJzdW1tYXJ5IjoicyIsInN0YW5kaW5nIjpbMV0sImtlcHQiOlsyXSwic3BlbnQiOjN9"
	want := &Window{Summary: "s", Standing: rawjson.Value(`[1]`), Kept: rawjson.Value(`[2]`), Spent: 3}
	if got, err := OpenWindow(rawjson.Quote(sealed)); err != nil || !reflect.DeepEqual(got, want) || want.String() != sealed {
		t.Errorf("opened %+v (%v); sealed %s", got, err, want)
	}
	// Open is the reader of the first release, which would take the summary and miss the rest.
	if _, err := Open(rawjson.Quote(sealed)); err == nil {
		t.Error("it opened as an ordinary seal")
	}
}
