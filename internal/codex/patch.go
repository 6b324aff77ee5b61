package codex

import (
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Codex's tool for editing files, and the lines that its input must start and end with.
const (
	patchTool  = "apply_patch"
	patchBegin = "*** Begin Patch"
	patchEnd   = "*** End Patch"
)

// findPatch returns the patch in a value, or "". The patch may be at any depth,
// also in JSON that is itself inside a string. Of several different patches it
// returns none, because the others would be lost in silence.
func findPatch(value rawjson.Value) string {
	patches := map[string]bool{}
	collectPatches(patches, value, 0)
	for patch := range patches {
		if len(patches) == 1 {
			return patch
		}
	}
	return ""
}

func collectPatches(patches map[string]bool, value rawjson.Value, depth int) {
	const deepest = 16
	if depth > deepest {
		return
	}
	for _, member := range value.Members() {
		collectPatches(patches, member, depth+1)
	}
	for element := range value.Elements() {
		collectPatches(patches, element, depth+1)
	}
	text := value.Str()
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, patchBegin) {
		patches[text] = true
	} else if rawjson.Valid([]byte(trimmed)) {
		collectPatches(patches, rawjson.Value(trimmed), depth+1)
	}
}

// tidyPatch takes stray stars off a patch's first and last lines. The lines
// between them are the user's files, and stay as they are. A missing last line
// is not added, since the patch may have been cut short.
func tidyPatch(patch string) string {
	lines := strings.Split(strings.TrimSpace(patch), "\n")
	tidied := false
	for i, marker := range map[int]string{0: patchBegin, len(lines) - 1: patchEnd} {
		rest, isMarker := strings.CutPrefix(strings.TrimSpace(lines[i]), marker)
		if isMarker && rest != "" && strings.Trim(rest, "* \t") == "" {
			lines[i], tidied = marker, true
		}
	}
	if !tidied {
		return patch
	}
	return strings.Join(lines, "\n") + "\n"
}
