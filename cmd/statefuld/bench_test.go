package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/bench"
	"github.com/statefuld/statefuld/internal/testkit"
)

func runBench(t *testing.T, args ...string) (report bench.Report) {
	t.Helper()
	out, _, err := command(t, append([]string{"bench", "--json"}, args...)...)
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal([]byte(out), &report))
	return report
}

func TestBenchCommand(t *testing.T) {
	t.Parallel()
	chart := filepath.Join(t.TempDir(), "chart.svg")
	r := runBench(t, "--turns", "10", "--output-size", "10kB", "--tools-size", "0", "--uplink", "1MB/s", "--chart", chart)
	http, socket, deflate := r.Ways[0], r.Ways[1], r.Ways[2]
	// The socket carries each output once, and HTTP the first one ten times.
	if r.Requests != 11 || socket.Bytes < 100e3 || socket.Bytes > 160e3 || http.Bytes < 550e3 || deflate.Bytes >= socket.Bytes ||
		socket.UpstreamBytes != http.UpstreamBytes || socket.UploadSeconds != float64(socket.Bytes)/1e6 || socket.Cumulative[10] != socket.Bytes {
		t.Errorf("got %+v, %+v and %+v", http, socket, deflate)
	}
	svg, err := os.ReadFile(chart)
	testkit.Must(t, err)
	var picture struct {
		Lines []struct{} `xml:"polyline"`
	}
	if err := xml.Unmarshal(svg, &picture); err != nil || len(picture.Lines) != 12 {
		t.Errorf("the chart has %d lines (%v)", len(picture.Lines), err)
	}
	for args, names := range map[string]string{"--turns 0": "--turns", "--uplink fast": "--uplink", "main.go": "not a Codex rollout", "none.jsonl": "none.jsonl"} {
		if _, _, err := command(t, strings.Fields("bench "+args)...); err == nil || !strings.Contains(err.Error(), names) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

// uploadOfCodex has Codex read a real file in 30 tool calls, and returns the TCP
// bytes that it sent, and its rollout.
func uploadOfCodex(t *testing.T, o testkit.CodexOptions, sockets, deflate bool) (bytes float64, rollout string) {
	up := testkit.NewUpstream(t)
	for n := range 30 {
		up.Then(testkit.Stream(testkit.Events(shell(fmt.Sprint("call_", n), fmt.Sprintf("tail -c +%d source | head -c 4096", n*4096+1)))...))
	}
	target, err := url.Parse(startServer(t, "--upstream", up.URL).URL)
	testkit.Must(t, err)
	meter := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(target); !deflate {
			r.Out.Header.Del("Sec-Websocket-Extensions")
		}
	}})
	var received atomic.Int64
	meter.Listener = countingListener{meter.Listener, &received}
	meter.Start()
	defer meter.Close()

	o.Sockets = sockets
	codex := o.Start(t, meter.URL+"/v1")
	defer codex.Stop()
	if answer := codex.Say("read"); answer.Text != "answer 31" || len(up.Last().Body) < 30*4096 {
		t.Fatalf("%+v after a request of %d bytes", answer, len(up.Last().Body))
	}
	files, err := filepath.Glob(filepath.Join(codex.Home, "sessions", "*", "*", "*", "rollout-*.jsonl"))
	if err != nil || len(files) != 1 {
		t.Fatalf("rollouts: %v, %v", files, err)
	}
	return float64(received.Load()), files[0]
}

type countingListener struct {
	net.Listener
	received *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return countingConn{conn, l.received}, nil
}

type countingConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func TestUploadOfRealCodex(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		testkit.Must(t, os.WriteFile(filepath.Join(o.Dir, "source"), testkit.RealSource(t), 0o600))
		http, _ := uploadOfCodex(t, o, false, false)
		socket, _ := uploadOfCodex(t, o, true, false)
		deflate, rollout := uploadOfCodex(t, o, true, true)
		estimate := runBench(t, rollout)
		for i, measured := range []float64{http, socket, deflate} {
			way := estimate.Ways[i]
			off := float64(way.Bytes)/measured - 1
			t.Logf("%s: %.0f kB, %.1fx; estimated %d kB, %+.1f%%", way.Name, measured/1e3, http/measured, way.Bytes/1e3, 100*off)
			if measured != deflate && math.Abs(off) > 0.15 || estimate.Requests != 31 || !estimate.Estimate {
				t.Errorf("the estimate of %d requests is off", estimate.Requests)
			}
		}
		if least := map[string]float64{"0.144.4": 7, "0.177.3": 35}[o.Version]; http/deflate < least {
			t.Errorf("want %.0fx", least)
		}
	})
}
