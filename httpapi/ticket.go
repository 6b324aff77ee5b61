package httpapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/team"
)

// A ticket is what a browser holds once it has signed in to the status page: the time at
// which it ends, and the key's pass, masked with that time and the key's digest. Whoever has
// only a ticket can neither read the pass nor move the time, and whoever has only the digest
// lacks the pass. A replica needs nothing but its keys to check one, so the page still
// opens when the store is away, and a ticket ends with its key.
//
// A server that takes any key has no digests. Its ticket is the key's tenant, which is a hash of the key.

const ticketLife = 7 * 24 * time.Hour

// ticketFor returns a ticket for a key that has been let in.
func (g *gate) ticketFor(secret string, now time.Time) string {
	if g.keys.Load() == nil {
		return team.TenantOf("", secret)
	}
	end, pass := strconv.FormatInt(now.Add(ticketLife).Unix(), 10), team.PassOf(secret)
	masked := mask(pass, team.DigestOfPass(pass), end)
	return end + "." + hex.EncodeToString(masked[:])
}

// holderOf returns whose ticket it is, if it is good.
func (g *gate) holderOf(ticket string, now time.Time) (who caller, isGood bool) {
	if g.keys.Load() == nil {
		_, isGood = parseHash(ticket)
		return caller{tenant: ticket}, isGood && g.anyKey
	}
	end, text, _ := strings.Cut(ticket, ".")
	masked, isHash := parseHash(text)
	if seconds, err := strconv.ParseInt(end, 10, 64); err != nil || !isHash || seconds <= now.Unix() {
		return caller{}, false
	}
	for _, k := range g.known() {
		if digest := team.DigestOfPass(mask(masked, k.digest, end)); hmac.Equal(digest[:], k.digest[:]) {
			who, isGood = k.caller, true
		}
	}
	return who, isGood
}

// mask hides a pass, or shows one that it has hidden.
func mask(pass, digest [sha256.Size]byte, end string) [sha256.Size]byte {
	pad := hmac.New(sha256.New, digest[:])
	pad.Write([]byte(end))
	subtle.XORBytes(pass[:], pass[:], pad.Sum(nil))
	return pass
}

func parseHash(text string) (hash [sha256.Size]byte, isHash bool) {
	decoded, err := hex.DecodeString(text)
	copy(hash[:], decoded)
	return hash, err == nil && len(decoded) == len(hash)
}
