package team

import "crypto/sha256"

// A key is hashed twice: to its pass, and from that to its digest. A server needs only the
// digest to recognise either. So a browser can sign in to the status page with a pass, which
// is no key, and neither can be worked out from a file of digests.

// PassOf returns the proof of a key that opens only the status page.
func PassOf(secret string) [sha256.Size]byte {
	return sha256.Sum256([]byte("statefuld key pass\x00" + secret))
}

// DigestOfPass returns the digest of the key that a pass was made from.
func DigestOfPass(pass [sha256.Size]byte) [sha256.Size]byte { return sha256.Sum256(pass[:]) }

// DigestOf returns what a server keeps of a key.
func DigestOf(secret string) [sha256.Size]byte { return DigestOfPass(PassOf(secret)) }
