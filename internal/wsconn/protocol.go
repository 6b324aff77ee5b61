package wsconn

import "strings"

// A Protocol is what the two ends of a socket have agreed on.
type Protocol int

const (
	// Ordinary is the Responses API's WebSocket mode, as any client or server speaks it.
	Ordinary Protocol = iota

	// LinkV1 makes the client's binary messages the pieces of one zstd stream, which
	// lasts as long as the socket and is flushed at the end of each message. Every
	// request repeats the tools and the instructions, which are too long for deflate's
	// window of 32 KiB. In zstd's window the repeats cost almost nothing.
	LinkV1

	// LinkV2 makes each binary message a [Record]. Many turns then share the socket, both
	// ways are compressed, and an answer can outlive its socket.
	LinkV2
)

const nameV1, nameV2 = "statefuld.zstd.v1", "statefuld.zstd.v2"

// Subprotocols returns what one statefuld offers another in its handshake, with the best first.
func Subprotocols() []string { return []string{nameV2, nameV1} }

// ProtocolOf returns the protocol that a handshake's subprotocol stands for.
func ProtocolOf(subprotocol string) Protocol {
	switch strings.ToLower(subprotocol) {
	case nameV1:
		return LinkV1
	case nameV2:
		return LinkV2
	}
	return Ordinary
}
