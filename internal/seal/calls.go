package seal

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// callsPrefix is not under the prefix of the other seals. Earlier releases would read it as
// one of those, and drop or refuse it. They pass on what they take for another vendor's.
const callsPrefix = "statefuld.calls.v1."

// maxGrowth bounds how many times larger than its compressed form a seal is once it is opened.
const maxGrowth = 8

// A Call is one that statefuld has run for a model, with what the model read of it.
type Call struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"` // as the model was offered it
	Arguments string   `json:"arguments"`
	Output    string   `json:"output"`
	Sources   []Source `json:"sources,omitempty"`

	// IsMCP says that an mcp_call before the carrier is the call. The seal has only what that item
	// lacks or may lose: the model's own id for it, the step that it was in, and a copy of its output.
	IsMCP bool `json:"mcp,omitzero"`
}

// A Source is a page that a result has listed or shown.
type Source struct {
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
}

// Carrier returns a reasoning item that holds nothing but the calls of one step.
func Carrier(calls []Call) rawjson.Value {
	plain, _ := json.Marshal(calls, jsontext.AllowInvalidUTF8(true)) // Nothing else in a string can fail it.
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression) // It fails only for an unknown level.
	_, _ = w.Write(plain)                                      // A Buffer takes any write.
	_ = w.Close()
	packed.Write(make([]byte, max(0, len(plain)/maxGrowth+1-packed.Len()))) // Text that packs too well is padded.
	return rawjson.Object{
		rawjson.Text("type", "reasoning"), rawjson.Field("summary", rawjson.Value("[]")),
		rawjson.Text("encrypted_content", callsPrefix+base64.RawURLEncoding.EncodeToString(packed.Bytes())),
	}.Raw()
}

// IsCarrier reports whether an item is one that [Carrier] has made.
func IsCarrier(item rawjson.Value) bool { return sealedCalls(item) != nil }

// HoldsCalls reports whether an encrypted_content is a carrier's.
func HoldsCalls(encrypted rawjson.Value) bool {
	return bytes.HasPrefix(encrypted.Escaped(), []byte(callsPrefix))
}

// OpenCalls returns the calls in a carrier, and none for any other item.
func OpenCalls(item rawjson.Value) (calls []Call, err error) {
	encrypted := sealedCalls(item)
	if encrypted == nil {
		return nil, nil
	}
	packed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(encrypted.Str(), callsPrefix))
	if err != nil {
		return nil, err
	}
	// A text that is cut at the bound is no JSON.
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxGrowth*int64(len(packed))))
	if err != nil {
		return nil, err
	}
	if err := rawjson.Unmarshal(plain, &calls); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(calls, func(c Call) bool { return c.ID == "" || c.Name == "" }) {
		return nil, errors.New("a sealed call has no id or no name")
	}
	return calls, nil
}

// sealedCalls returns a carrier's encrypted_content, or nil for any other item.
func sealedCalls(item rawjson.Value) rawjson.Value {
	if item.Get("type").Str() != "reasoning" {
		return nil
	}
	encrypted := item.Get("encrypted_content")
	if isMarkedCarrier(encrypted) {
		if marked, _ := Open(encrypted); marked != nil {
			encrypted = marked.Encrypted
		}
	}
	if !HoldsCalls(encrypted) {
		return nil
	}
	return encrypted
}

// isMarkedCarrier reports whether the near side of a link, of an earlier release, has put a
// carrier's seal inside one of its own, to mark its origin. That shows in the first few bytes.
func isMarkedCarrier(encrypted rawjson.Value) bool {
	var head [72]byte
	payload, isOurs := bytes.CutPrefix(encrypted.Escaped(), []byte(prefix))
	if !isOurs {
		return false
	}
	n, _ := base64.RawURLEncoding.Decode(head[:], payload[:min(len(payload), len(head)/3*4)])
	return bytes.Contains(head[:n], []byte(`"encrypted":"`+callsPrefix))
}
