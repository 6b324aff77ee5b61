package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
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

// pacedModel answers in Chat Completions, a token at a time.
func pacedModel(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // The benchmark notices an answer that is cut.
	for n := range pacedDeltas {
		time.Sleep(pace)
		testkit.Stream(testkit.Chunk(`{"content":" word%d"}`, n))(w, testkit.Request{})
	}
	testkit.Stream(testkit.Finish("stop"), "[DONE]")(w, testkit.Request{})
}

// BenchmarkPaced shows the CPU that a whole process takes for each delta, under the load that
// models really make: many streams at once, with a token now and then on each.
func BenchmarkPaced(b *testing.B) {
	model := httptest.NewServer(http.HandlerFunc(pacedModel))
	b.Cleanup(model.Close)
	b.Run("copying-proxy", func(b *testing.B) {
		self, err := os.Executable()
		testkit.Must(b, err)
		addr := testkit.FreeAddr(b)
		proxy := testkit.NewProcess(b, addr, self, addr, model.URL)
		proxy.Env = []string{roleVariable + "=copy"}
		runPaced(b, proxy.Start(), func(c *testkit.Client) bool {
			return bytes.Contains(c.Do(http.MethodPost, "/chat/completions", "{}").Body, []byte("[DONE]"))
		})
	})
	b.Run("statefuld", func(b *testing.B) {
		runPaced(b, startServer(b, "--upstream", model.URL, "--upstream-api", "chat").Process, func(c *testkit.Client) bool {
			c.Send(`"store":false,"input":"go"`)
			for {
				_, event, err := c.Conn.Read(b.Context())
				if err != nil || bytes.HasPrefix(event, []byte(`{"type":"response.completed"`)) {
					return err == nil
				}
			}
		})
	})
}

func runPaced(b *testing.B, p *testkit.Process, readAnswer func(*testkit.Client) (isWhole bool)) {
	for b.Loop() {
		var streams sync.WaitGroup
		for range pacedStreams {
			time.Sleep(7 * pace / pacedStreams) // This spreads the streams' tokens over time.
			streams.Go(func() {
				if !readAnswer(testkit.NewClient(b, "http://"+p.Addr, "k")) {
					b.Error("an answer was cut")
				}
			})
		}
		streams.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(p.KillAndGetCPU())/float64(b.N*pacedStreams*pacedDeltas), "cpu-ns/delta")
}
