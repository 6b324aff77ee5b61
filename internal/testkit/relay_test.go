package testkit

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func clientThrough(t *testing.T, relay *Relay) *redis.Client {
	options, err := redis.ParseURL(relay.URL + "?max_retries=-1")
	Must(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return client
}

func TestRelayLosesOneReplyToACommandThatRan(t *testing.T) {
	server := NewRedis(t)
	relay := NewRelay(t, server.Addr)
	client, script := clientThrough(t, relay), redis.NewScript(`return redis.call("incr", KEYS[1])`)
	seenByHook := make(chan string, 1)
	happened := relay.LoseReply(func(c Command) bool { return c.IsScript() && c.Has("chosen") }, func() { seenByHook <- server.CLI("get", "chosen") })

	Must(t, client.Incr(t.Context(), "other").Err())
	if err := script.Run(t.Context(), client, []string{"chosen"}).Err(); err == nil || !happened() || <-seenByHook != "1" {
		t.Fatalf("the script must run and its reply be lost, got %v", err)
	}
	if n, err := script.Run(t.Context(), client, []string{"chosen"}).Int(); n != 2 {
		t.Fatalf("the next reply is %d, %v", n, err)
	}
}

func TestRelayDelaysAndCounts(t *testing.T) {
	const delay = 50 * time.Millisecond
	relay := NewRelay(t, NewRedis(t).Addr)
	client := clientThrough(t, relay)
	Must(t, client.Ping(t.Context()).Err())
	relay.Delay(delay)
	sent, received, start := relay.ToRedis.Load(), relay.FromRedis.Load(), time.Now()
	Must(t, client.Ping(t.Context()).Err())
	sent, received = relay.ToRedis.Load()-sent, relay.FromRedis.Load()-received
	if took := time.Since(start); took < delay || int(sent) != len("*1\r\n$4\r\nping\r\n") || int(received) != len("+PONG\r\n") {
		t.Errorf("a ping took %v, with %d bytes sent and %d received", took, sent, received)
	}
}

func TestCheckpointLosesOnlyLaterWrites(t *testing.T) {
	server := NewRedis(t)
	server.CLI("set", "k", "before")
	crashBack := server.Checkpoint()
	server.CLI("set", "k", "after")
	crashBack()
	if got := server.CLI("get", "k"); got != "before" {
		t.Errorf("got %q", got)
	}
}
