package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

const pacedStreams, pacedDeltas, pace = 300, 150, 25 * time.Millisecond

// serveCopy is a proxy that only copies bytes, which is the least that anything between a client and a model can cost.
func serveCopy(addr, target string) {
	to, err := url.Parse(target)
	if err == nil {
		//nolint:gosec // The target is the benchmark's own model.
		err = (&http.Server{Addr: addr, Handler: httputil.NewSingleHostReverseProxy(to), ReadHeaderTimeout: time.Minute}).ListenAndServe()
	}
	fmt.Fprintln(os.Stderr, err)
}

// pacedModel answers in Chat Completions, a token at a time. Each token is the time at which it left.
func pacedModel(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // The benchmark notices an answer that is cut.
	for range pacedDeltas {
		time.Sleep(pace)
		testkit.Stream(testkit.Chunk(`{"content":"@%d@"}`, time.Now().UnixNano()))(w, testkit.Request{})
	}
	testkit.Stream(testkit.Finish("stop"), "[DONE]")(w, testkit.Request{})
}

// BenchmarkPaced shows the CPU that a whole process takes for each delta, under the load that
// models really make: many streams at once, with a token now and then on each. It also shows how late the slowest tokens are.
func BenchmarkPaced(b *testing.B) {
	model := httptest.NewServer(http.HandlerFunc(pacedModel))
	b.Cleanup(model.Close)
	b.Run("copying-proxy", func(b *testing.B) {
		self, err := os.Executable()
		testkit.Must(b, err)
		addr := testkit.FreeAddr(b)
		proxy := testkit.NewProcess(b, addr, self, addr, model.URL)
		proxy.Env = []string{roleVariable + "=copy"}
		runPaced(b, proxy.Start(), func(c *testkit.Client, each func([]byte)) bool {
			reply, err := c.HTTP.Post(c.URL+"/chat/completions", "application/json", strings.NewReader("{}"))
			if err != nil {
				return false
			}
			defer reply.Body.Close()
			isWhole := false
			for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
				each(lines.Bytes())
				isWhole = isWhole || bytes.Contains(lines.Bytes(), []byte("[DONE]"))
			}
			return isWhole
		})
	})
	b.Run("statefuld", func(b *testing.B) {
		runPaced(b, startServer(b, "--upstream", model.URL, "--upstream-api", "chat").Process, func(c *testkit.Client, each func([]byte)) bool {
			c.Send(`"store":false,"input":"go"`)
			for {
				_, event, err := c.Conn.Read(b.Context())
				if err != nil || bytes.HasPrefix(event, []byte(`{"type":"response.completed"`)) {
					return err == nil
				}
				each(event)
			}
		})
	})
}

func runPaced(b *testing.B, p *testkit.Process, readAnswer func(c *testkit.Client, each func(event []byte)) (isWhole bool)) {
	var mu sync.Mutex
	var delays []int64
	noteDelay := func(event []byte) {
		if parts := bytes.SplitN(event, []byte("@"), 4); len(parts) == 3 { // An event with more has the whole text.
			left, _ := strconv.ParseInt(string(parts[1]), 10, 64) // The model wrote it.
			delay := time.Now().UnixNano() - left
			mu.Lock()
			defer mu.Unlock()
			delays = append(delays, delay)
		}
	}
	for b.Loop() {
		var streams sync.WaitGroup
		for range pacedStreams {
			time.Sleep(7 * pace / pacedStreams) // This spreads the streams' tokens over time.
			streams.Go(func() {
				if !readAnswer(testkit.NewClient(b, "http://"+p.Addr, "k"), noteDelay) {
					b.Error("an answer was cut")
				}
			})
		}
		streams.Wait()
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(delays[len(delays)*99/100]), "p99-ns")
	b.ReportMetric(float64(p.KillAndGetCPU())/float64(b.N*pacedStreams*pacedDeltas), "cpu-ns/delta")
}
