package codex

import (
	"cmp"
	"net/http"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Needs are the ways in which a model's request and its answer are changed for a client.
// The statefuld that is next to the provider acts on them. The zero value is a program's.
type Needs struct {
	// Thread is the client's own id for its thread, which stays the same when it uploads its history afresh.
	Thread string
	// Attended says that a person reads the answer, and would rather have a lesser one than a thread that is dead.
	Attended bool
	// MendedCalls says that the client refuses a call with a small slip in it. Mending takes the whole call.
	MendedCalls bool
	// PlainRefusals says that the client cannot parse a refusal part, and would drop its whole message.
	PlainRefusals bool
	// KeepsReasoning says that the client sends reasoning back whole, so a copy of it would only double its upload.
	KeepsReasoning bool
	// NamesItems says that the client puts an id of its own on every new item.
	NamesItems bool
	// Summary says that the client asks for a summary, which will replace its history.
	Summary bool
	// Patient says that an error would cost the client a full upload, so it waits for an upstream that is restarting.
	Patient bool
	// Impatient says that the near side of a link has a fallback, so nothing is waited for.
	Impatient bool
}

// NeedsOf reads a client's needs from its request.
func NeedsOf(header http.Header, fields rawjson.Object) Needs {
	isImpatient := header.Get(wire.LinkHeader) == wire.LinkNoWait
	if !isCodex(header) {
		return Needs{Impatient: isImpatient}
	}
	// A socket has headers only once, so there the turn's metadata is in the request.
	const name = "x-codex-turn-metadata"
	sent := fields.Get("client_metadata")
	metadata := rawjson.Value(cmp.Or(sent.Get(name).Str(), header.Get(name)))
	return Needs{
		Thread:   cmp.Or(header.Get("Thread-Id"), sent.Get("thread_id").Str(), header.Get("Session-Id"), header.Get("Session_id")),
		Summary:  metadata.Get("request_kind").Str() == "compaction",
		Attended: true, MendedCalls: true, PlainRefusals: true, KeepsReasoning: true, NamesItems: true,
		Patient: !isImpatient, Impatient: isImpatient,
	}
}
