package main

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

const mebibyte = 1 << 20

// figure returns the number that follows a name at the start of a line.
func figure(b *testing.B, text, name string) float64 {
	n, err := strconv.ParseFloat(strings.Join(matches(text, `(?m)^`+name+`[ :](\S+)`), " "), 64)
	testkit.Must(b, err)
	return n
}

// BenchmarkOpenSockets shows a real process's memory with 500 KiB of context on each socket.
func BenchmarkOpenSockets(b *testing.B) {
	history := strings.Repeat(testkit.User(strings.Repeat("x", 4000))+",", 124) + testkit.User("go")
	for _, sockets := range []int{100, 1000} {
		b.Run(fmt.Sprint("sockets=", sockets), func(b *testing.B) {
			s := startServer(b, "--upstream", testkit.NewUpstream(b).URL, "--store", testkit.NewRedis(b, "--appendonly", "no").URL, "--cache-size", "64MiB")
			latest := map[*testkit.Client]string{}
			for range sockets {
				c := s.client("k")
				latest[c] = c.Must(`"store":false,"input":[%s]`, history).ID()
			}
			for b.Loop() {
				for c, id := range latest {
					latest[c] = c.Must(`"store":false,"previous_response_id":%q,"input":"on"`, id).ID()
				}
			}
			metrics := s.client("k").Do(http.MethodGet, "/metrics", "").Body
			b.ReportMetric(figure(b, string(metrics), "process_resident_memory_bytes")/mebibyte, "resident-MiB")
		})
	}
}

// BenchmarkRedisGrowth shows what a stored turn of 4 KiB adds to Redis.
func BenchmarkRedisGrowth(b *testing.B) {
	source, err := os.ReadFile("serve_test.go") // The store compresses, so the text has to be realistic.
	testkit.Must(b, err)
	redis, text := testkit.NewRedis(b, "--appendonly", "no"), string(source[:4<<10])
	c := startServer(b, "--upstream", testkit.NewUpstream(b).URL, "--store", redis.URL).client("k")
	id := c.Must(`"input":"go"`).ID()
	before := redis.CLI("info")
	for b.Loop() {
		id = c.Must(`"previous_response_id":%q,"input":%q,"generate":false`, id, text).ID()
	}
	after := redis.CLI("info")
	perTurn := func(name string) float64 { return (figure(b, after, name) - figure(b, before, name)) / float64(b.N) }
	b.ReportMetric(perTurn("used_memory")/float64(len(text)), "bytes/byte")
	b.ReportMetric(perTurn("total_commands_processed"), "commands/op")
}
