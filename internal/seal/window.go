package seal

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// windowPrefix has a dot where format 1 expects base64. So a release that knows
// no Window takes this seal for a damaged one of its own and refuses the request.
// Under a prefix that it did not know, it would pass the seal on as another vendor's.
const windowPrefix = prefix + "window."

// Window is the seal of a compaction that statefuld made unasked. It stands for all
// of the context before it, because clients may drop that.
type Window struct {
	Summary string `json:"summary"`
	// Standing is an array of the system text, tools and settings that the context had.
	Standing rawjson.Value `json:"standing,omitzero"`
	// Kept is an array of the items that the model reads word for word after the summary.
	Kept rawjson.Value `json:"kept,omitzero"`
	// Spent is the tokens that its response had used before the call that answered.
	Spent int `json:"spent,omitzero"`
}

// String returns the seal as the text of an encrypted_content.
func (w Window) String() string { return windowPrefix + encode(w) }

// OpenWindow reads an encrypted_content. The seal is nil if that is of another kind.
func OpenWindow(encrypted rawjson.Value) (*Window, error) {
	payload, isWindow := strings.CutPrefix(encrypted.Str(), windowPrefix)
	if !isWindow {
		return nil, nil
	}
	w := &Window{}
	return w, decode(payload, w)
}
