package wire

// The tree in an id is the key to what is stored under it, so only a client may have a whole id.
// This file has the forms that all others get: a short one for people, and a stand-in for upstreams.

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const (
	// shownDigits is how much of an id is shown. Any run of as many digits may be part of a tree.
	shownDigits = NodeLen
	elision     = "…"
)

// Short returns the form in which an id is logged and shown: its last 16 digits. Those of
// a conversation are zeros, so it is known by the first 16 of its id's SHA-256.
func (id ID) Short() string {
	prefix, _, _ := strings.Cut(id.String(), "_")
	return prefix + "_" + elision + id.shortDigits()
}

func (id ID) shortDigits() string {
	if id.Class != Conversation {
		return id.Node
	}
	id.Node = strings.Repeat("0", NodeLen)
	return hexDigest(id.String(), shownDigits)
}

// ShortTree returns a name for the responses of one tree, which may be logged. It is "" for the zero ID.
func (id ID) ShortTree() string {
	if id.Tree == "" {
		return ""
	}
	return "chain_" + elision + hexDigest("chain "+id.Tree, shownDigits)
}

func hexDigest(text string, digits int) string {
	return fmt.Sprintf("%.*x", digits/2, sha256.Sum256([]byte(text)))
}

var (
	longWord = regexp.MustCompile(`[[:alnum:]]{8,}`)
	// idStart matches what follows the prefix of an id, even of one that was cut short.
	idStart = regexp.MustCompile(`(?i)^\d[stnc][0-9a-f]{6}`)
)

// HideIDs returns a text with each id in its short form. An item's id is shown by the digits of its owner.
// An id that was cut or mistyped may still hold its tree, so any other long run of hex digits is left out whole.
// Call it before a text is cut. A second call changes nothing.
func HideIDs(text string) string {
	if len(text) < shownDigits {
		return text
	}
	var hidden strings.Builder
	copied := 0
	for _, at := range longWord.FindAllStringIndex(text, -1) {
		if word := text[at[0]:at[1]]; mayHoldTree(text[:at[0]], word) {
			hidden.WriteString(text[copied:at[0]] + elision + digitsToShow(text[:at[0]], word))
			copied = at[1]
		}
	}
	if copied == 0 {
		return text
	}
	return hidden.String() + text[copied:]
}

// mayHoldTree judges a word by itself, and by the text before it.
func mayHoldTree(before, word string) bool {
	switch {
	case strings.HasSuffix(before, "_"+elision) && len(word) == shownDigits:
		return false
	case strings.HasSuffix(before, "req_") && treeIn(word) < 0: // A provider's support asks for these.
		return false
	case strings.HasSuffix(before, "_") && idStart.MatchString(word):
		return true
	}
	var digits, letters, run, longestRun int
	for _, c := range []byte(strings.ToLower(word)) {
		switch run++; {
		case c <= '9':
			digits++
		case c <= 'f':
			letters++
		default:
			run = 0
		}
		longestRun = max(longestRun, run)
	}
	isMostlyHex := digits+letters >= max(shownDigits, len(word)*7/8)
	return digits > 0 && letters > 0 && (isMostlyHex || longestRun >= shownDigits)
}

// digitsToShow returns "" unless the word is the rest of a whole id, since only then is it known where its tree ends.
func digitsToShow(before, word string) string {
	if !strings.HasSuffix(before, "_") {
		return ""
	}
	for _, prefix := range []string{"resp_", "conv_"} {
		if id, isWhole := ParseID(prefix + word); isWhole {
			return id.shortDigits()
		}
	}
	if owner, _, isItem := ParseItemID("item_" + word); isItem {
		return owner.shortDigits()
	}
	return ""
}

// HideIDsInName is [HideIDs] for the name of a model, a thread or a request. Those are often
// runs of hex digits, and are of no use unless they are whole, so one is changed only if it has an id in it.
func HideIDsInName(name string) string {
	if treeIn(strings.ToLower(name)) < 0 {
		return name
	}
	return HideIDs(name)
}

// treeDigits matches the digits that [NewID] makes, which are those of a random UUID.
var treeDigits = regexp.MustCompile(`^[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}$`)

// treeIn returns the offset of the tree of the first id in a text, or -1.
func treeIn(text string) int {
	for at := 2; at+treeLen <= len(text); at++ {
		if text[at-2] != idVersion || !strings.ContainsRune("stnc", rune(text[at-1])) {
			continue
		}
		// The class c is itself a hex digit, so it also turns up in the middle of others' digests.
		isInDigest := Class(text[at-1]) == Conversation && at > 2 && strings.ContainsRune("0123456789abcdef", rune(text[at-3]))
		if !isInDigest && treeDigits.MatchString(text[at:at+treeLen]) {
			return at
		}
	}
	return -1
}

// WithStandIns returns a text in which the tree of each id is replaced by a digest of it. A stand-in is as long,
// as steady and as unique as its id, and a far statefuld still knows it for one of ours, but it opens nothing.
// A second call changes nothing.
func WithStandIns(text string) string {
	var replaced strings.Builder
	for at := treeIn(text); at >= 0; at = treeIn(text) {
		standIn := []byte(hexDigest("stand-in "+text[at:at+treeLen], treeLen))
		standIn[12] = '0' // No tree has this digit here.
		replaced.WriteString(text[:at] + string(standIn))
		text = text[at+treeLen:]
	}
	if replaced.Len() == 0 {
		return text
	}
	return replaced.String() + text
}
