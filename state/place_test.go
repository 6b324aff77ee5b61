package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state/internal/kv"
)

// storedValues returns every value of the hashes that have a prefix, by key and field.
func (r *rig) storedValues(prefix string) map[[2]string][]byte {
	values := map[[2]string][]byte{}
	testkit.Must(r, r.backend.Keys(r.Context(), prefix, func(key string) error {
		return r.eachPage(r.Context(), key, "", func(page []kv.Pair) error {
			for _, p := range page {
				values[[2]string{key, p.Field}] = p.Value
			}
			return nil
		})
	}))
	return values
}

func (r *rig) setValue(at [2]string, value []byte) {
	r.Helper()
	testkit.Must(r, r.apply(r.Context(), at[0], kv.Change{Set: []kv.Pair{{Field: at[1], Value: value}}}))
}

func hexDigest(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:])
}

func TestRedisHoldsNoTextAndNoID(t *testing.T) {
	t.Parallel()
	redis := testkit.NewRedis(t)
	r, secret := open(t, redis.URL, Options{}), noise(24)
	object := []byte(`{"k":"` + secret + `"}`)
	record := Record{Input: items(secret), Response: object, Settings: object}
	conversation, err := r.CreateConversation(t.Context(), r.tenant, object, items(secret))
	testkit.Must(t, err)
	failed, _ := r.start(Turn{})
	r.logNow(failed, secret)
	testkit.Must(t, failed.Fail(t.Context(), object))
	running, _ := r.start(Turn{})
	ids := []string{conversation.ID, failed.ID(), running.ID()}
	transient := r.turn(Turn{Keep: KeepTransient}, secret)
	for _, turn := range []Turn{{}, {Conversation: conversation.ID}, {Parent: transient}} {
		d := r.begin(turn)
		testkit.Must(t, d.Commit(t.Context(), record))
		ids = append(ids, d.ID())
	}
	r.startFlight(r.tenant, secret, "", secret).cut().End("")
	testkit.Eventually(t, "the flight is copied", func() bool {
		return redis.CLI("hexists", flightNameOf(r.tenant, secret).key(), logEndField) == "1"
	})

	hidden := []string{secret, hexDigest(secret)[:16], hexDigest(string(object))[:16]}
	for _, id := range append(ids, transient) {
		parsed, _ := wire.ParseID(id)
		hidden = append(hidden, parsed.Tree[:16], parsed.Tree[16:])
	}
	for at, value := range r.storedValues("statefuld:") {
		for _, text := range hidden {
			if strings.Contains(at[0]+at[1]+string(value), text) {
				t.Errorf("%s gives away %s", at, text)
			}
		}
	}
}

func TestRedisHoldsLessThanTheText(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("contract_test.go")
	testkit.Must(t, err)
	redis := testkit.NewRedis(t)
	r, id, sent := open(t, redis.URL, Options{}), "", 0
	for i := range 200 {
		text := strings.Join(strings.Fields(string(source[i*20:][:5000])), " ")
		d := r.begin(Turn{Parent: id, Keep: KeepTransient})
		testkit.Must(t, d.Commit(t.Context(), Record{Input: items(text), Output: items("fine")}))
		id, sent = d.ID(), sent+len(text)
	}
	held, err := strconv.Atoi(redis.CLI("memory", "usage", r.placeOf(id).key, "samples", "0"))
	if err != nil || held > sent*85/100 {
		t.Errorf("Redis holds %d bytes for %d of text (%v)", held, sent, err)
	}
	t.Log(held, sent)
}

// Each value is in turn changed, cut, and replaced by every other. A read then fails, or gives what it gave before.
func TestATamperedValueIsNeverBelieved(t *testing.T) {
	r := open(t, "memory", Options{})
	conversation, root := r.newConversation("a"), r.turn(Turn{}, "b")
	r.turn(Turn{Conversation: conversation}, "c")
	var responses []string
	for _, word := range []string{"d", "e"} {
		d, _ := r.start(Turn{Parent: root})
		r.logNow(d, word)
		record := exchange(word)
		record.Settings = []byte(`{"model":"` + word + `"}`)
		testkit.Must(t, d.Commit(t.Context(), record))
		d.Close()
		responses = append(responses, d.ID())
	}
	want, values := r.readAll(conversation, responses), r.storedValues(keyPrefix)
	encrypted := map[[2]string][]byte{}
	for at, value := range values {
		if !slices.Contains([]string{liveField, sizeField, ownerField, logEndField}, at[1]) {
			encrypted[at] = value
		}
	}
	refusals := 0
	for at, value := range encrypted {
		changed := slices.Clone(value)
		changed[kv.LinkStart] ^= 1 // In a record, this is the link to its parent.
		forgeries := [][]byte{changed, value[:len(value)-1]}
		for _, other := range encrypted {
			forgeries = append(forgeries, other)
		}
		for _, forgery := range forgeries {
			r.setValue(at, forgery)
			for i, got := range r.readAll(conversation, responses) {
				if got == refused {
					refusals++
				} else if got != want[i] {
					t.Errorf("with another value at %s, a read gave %s in place of %s", at, got, want[i])
				}
			}
		}
		r.setValue(at, value)
	}
	if refusals == 0 || slices.Contains(want, refused) {
		t.Errorf("%d reads were refused, and the first ones gave %q", refusals, want)
	}
}

const refused = "an error"

// readAll reads in every way with an empty cache, and returns what each read gave.
func (r *rig) readAll(conversation string, responses []string) (results []string) {
	r = r.replica()
	note := func(result any, err error) {
		text := fmt.Sprintf("%s", result)
		if err != nil {
			text = refused
		}
		results = append(results, text)
	}
	turns := []Turn{{Conversation: conversation}}
	for _, id := range responses {
		turns = append(turns, Turn{Parent: id})
		note(r.followed(id))
		if response, err := r.Get(r.Context(), r.tenant, id); err != nil {
			note(nil, err)
		} else {
			note([]any{response.Response, response.Settings, texts(response.Output)}, nil)
		}
	}
	for _, turn := range turns {
		turn.Tenant, turn.Keep = r.tenant, KeepNothing
		if d, err := r.Begin(r.Context(), turn); err != nil {
			note(nil, err)
		} else {
			note(texts(d.Context()), nil)
			d.Close()
		}
	}
	return results
}
