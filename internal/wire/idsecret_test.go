package wire

import (
	"strings"
	"testing"
)

const (
	aTree = "c74248cb7fa147628b766b554f997ba9"
	aNode = "90a02935a85b55ca"
)

var (
	aResponse     = ID{Stored, aTree, aNode}
	aConversation = ID{Conversation, aTree, "0000000000000000"}
)

func TestHideIDs(t *testing.T) {
	id, conversation := aResponse.String(), "conv_…"+hexDigest(aConversation.String(), 16)
	for text, want := range map[string]string{
		"no '" + id + "'.":                    "no 'resp_…" + aNode + "'.",
		"/v1/" + aConversation.String() + "/": "/v1/" + conversation + "/",
		aResponse.Item(Message, 12):           "msg_…" + aNode,
		id + "," + id:                         aResponse.Short() + "," + aResponse.Short(),
		id[:len(id)-1]:                        "resp_…",
		id[:39]:                               "resp_…",
		id[:19] + " " + id[19:]:               "resp_… …",
		id[:20] + "x" + id[21:]:               "resp_…",
		id[:39] + aTree[:16] + aNode:          "resp_…",
		strings.ToUpper(id):                   "RESP_…",
		id[5:]:                                "…",
		"resp%5F" + id[5:]:                    "resp%…",
		"{tenant:s" + aTree + "}":             "{tenant:…}",
		"req_" + id[5:]:                       "req_…" + aNode,
	} {
		if got := HideIDs(text); got != want || HideIDs(got) != got {
			t.Errorf("%s gave %s and then %s, want %s", text, got, HideIDs(got), want)
		}
	}
	if aConversation.Short() != conversation {
		t.Errorf("a conversation is shown as %s", aConversation.Short())
	}
}

func TestHideIDsKeepsOtherWords(t *testing.T) {
	for _, text := range []string{
		"resp_gone is not found", "quote req_" + aTree, "019a1c2e-1c42-7fa1-8b76-6b554f997ba9", "at 1767225600000000000", aResponse.ShortTree(),
		"Qwen3Coder480BA35BInstruct",
	} {
		if got := HideIDs(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
	for name, want := range map[string]string{"sha256-" + aTree: "sha256-" + aTree, "run " + aResponse.String(): "run " + aResponse.Short()} {
		if got := HideIDsInName(name); got != want {
			t.Errorf("the name %s became %s", name, got)
		}
	}
}

func TestStandIns(t *testing.T) {
	for _, class := range []Class{Stored, Transient, Unstored, Conversation} {
		id := NewID(class)
		item := id.Item(Reasoning, 3)
		standIn := WithStandIns(item)
		_, _, isOurs := ParseItemID(standIn)
		if !isOurs || strings.Contains(standIn, id.Tree[:12]) || WithStandIns(standIn) != standIn || standIn == WithStandIns(id.Item(Reasoning, 4)) {
			t.Errorf("%s became %s", item, standIn)
		}
		if got := WithStandIns("a|" + item + "|" + item + "|z"); got != "a|"+standIn+"|"+standIn+"|z" {
			t.Errorf("two became %s", got)
		}
	}
	for _, text := range []string{"ab1c" + aTree + aNode, "1c" + strings.Repeat("a", 62), aTree} {
		if got := WithStandIns(text); got != text {
			t.Errorf("the digest %s became %s", text, got)
		}
	}
}

func FuzzHideIDs(f *testing.F) {
	f.Add("with id '", "'.")
	f.Add("req_", "0")
	f.Add("_…", "é")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, aTree[:16]) {
			return
		}
		text := before + aResponse.String() + after
		for _, got := range []string{HideIDs(text), HideIDsInName(text), WithStandIns(text)} {
			if strings.Contains(got, aTree[:16]) {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}
