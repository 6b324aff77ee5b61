package main

import (
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/keyfile"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestBadFlagsAreNamed(t *testing.T) {
	for flags, names := range map[string]string{
		"--upstream ftp://u:HIDDEN@host":                   "--upstream",
		"--listen 0.0.0.0:0":                               "--api-key",
		"--listen :0":                                      "--api-key",
		"--listen 8787":                                    "--listen",
		"--allow-any-key --upstream-key HIDDEN":            "--allow-any-key",
		"--allow-any-key --upstream-header api-key:HIDDEN": "--allow-any-key",
		"--allow-any-key --api-key HIDDEN":                 "--allow-any-key",
		"--listen 127.0.0.1:99999":                         "--listen",
		"--api-key-file HIDDEN":                            "--api-key-file",
		"--store ./":                                       "--store",
		"--api-key=":                                       "--api-key",
		"--upstream-key=":                                  "--upstream-key",
		"--api-key-file " + os.DevNull:                     "--api-key-file",
		"--upstream-header HIDDEN":                         "--upstream-header",
		"--upstream-header Authorization:Bearer HIDDEN":    "unexpected argument",
		"--store redis://u:HIDDEN@[bad":                    "--store",
		"--tls-cert file":                                  "--tls-key",
		"--tls-cert none --tls-key none":                   "--tls-cert",
		"--profile other":                                  "--profile",
		"--retention 0s":                                   "--retention",
		"--cache-size much":                                "--cache-size",
		"--store-false never":                              "--store-false",
		"--drop-field model":                               "--drop-field",
	} {
		args := append(strings.Fields("serve --upstream demo --store memory --listen 127.0.0.1:0"), strings.Fields(flags)...)
		for _, args := range [][]string{args, append(args, "--check")} {
			if _, _, err := command(t, args...); err == nil || !strings.Contains(err.Error(), names) || strings.Contains(err.Error(), "HIDDEN") {
				t.Errorf("%s: %v", args, err)
			}
		}
	}
	for _, variable := range []string{"STATEFULD_API_KEY", "STATEFULD_UPSTREAM_KEY"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "")
			if _, _, err := command(t, "serve", "--upstream", "demo", "--store", "memory"); err == nil || !strings.Contains(err.Error(), variable) {
				t.Errorf("set and empty: %v", err)
			}
		})
	}
}

func TestKeyFile(t *testing.T) {
	want := []httpapi.Key{{Name: "ann", Secret: "sk:1,2"}, {Name: "李 雷", Secret: "sk-2"}}
	if got, err := keyfile.Parse("\uFEFF# the team\r\n\r\n ann : sk:1,2 \r\n李 雷:sk-2"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, second := range []string{"HIDDEN", ":HIDDEN", "bob:", "bob:HIDDEN # note", "bob:HIDDEN1", "b\xffb:HIDDEN"} {
		if _, err := keyfile.Parse("ann:HIDDEN1\n" + second); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "HIDDEN") {
			t.Errorf("%q: %v", second, err)
		}
	}
}

func TestDemoWithNoSetUp(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--upstream", "demo")
	id := s.client("").Must(`"input":"remember me"`).ID()
	s.Kill()
	s.Start()
	if text := s.client("").Must(`"previous_response_id":%q,"input":"and?"`, id).Text(); !strings.Contains(text, "in 3 item(s).") || !strings.Contains(text, `Before this, you said "remember me"`) {
		t.Errorf("after a restart the demo said %q", text)
	}
	for _, want := range []string{`base_url = "` + s.URL + `/v1"`, "status page, " + s.URL + "/status\n"} {
		if !strings.Contains(s.Log(), want) {
			t.Errorf("it did not print %s", want)
		}
	}
	if page := s.client("").Do(http.MethodGet, "/status", ""); !strings.Contains(string(page.Body), "This is the demo") {
		t.Errorf("the status page does not name the demo: %d", page.Status)
	}
}

func TestEnvironmentTLSAndJSONLogs(t *testing.T) {
	t.Parallel()
	cert, key, roots := testkit.Certificate(t)
	redisTLS, up := testkit.FreeAddr(t), testkit.NewUpstream(t)
	_, port, _ := net.SplitHostPort(redisTLS)
	redis := testkit.NewRedis(t, "--requirepass", "HIDDEN", "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	s := newServer(t)
	s.Env = append(s.Env, "STATEFULD_UPSTREAM="+up.URL+"/?key=HIDDEN", "STATEFULD_UPSTREAM_KEY=HIDDEN-up\r", "STATEFULD_API_KEY=a,b",
		"STATEFULD_UPSTREAM_HEADER=X-List: 1,2", "STATEFULD_TLS_CERT="+cert, "STATEFULD_TLS_KEY="+key, "STATEFULD_LOG_FORMAT=json",
		"STATEFULD_STORE=rediss://:HIDDEN@"+redisTLS, "SSL_CERT_FILE="+cert)
	s.Start()

	c := testkit.NewClient(t, "https://"+s.Addr, "a,b")
	c.HTTP.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	if reply := c.Do(http.MethodGet, "/responses/"+c.Must(`"input":"go"`).ID(), ""); reply.Status != 200 || redis.CLI("dbsize") == "0" {
		t.Errorf("%d %s, with %s keys in Redis", reply.Status, reply.Body, redis.CLI("dbsize"))
	}
	if h := up.Last().Header; h.Get("Authorization") != "Bearer HIDDEN-up" || h.Get("X-List") != "1,2" {
		t.Errorf("the upstream got %v", h)
	}
	for line := range strings.Lines(s.Log()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "HIDDEN") {
			t.Errorf("logged %s", line)
		}
	}
}

func TestKeysAreReadAgain(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	write := func(text string) { testkit.Must(t, os.WriteFile(file, []byte(text), 0o600)) }
	write("ann:old\n")
	s := startServer(t, "--upstream", "demo", "--api-key-file", file)
	id := s.client("old").Must(`"input":"mine"`).ID()

	write("half a line")
	s.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the bad file is reported", func() bool { return strings.Contains(s.Log(), "line 1") })
	s.client("old").Must(`"input":"still in"`)

	write("ann:new\n")
	s.Signal(syscall.SIGHUP)
	testkit.Eventually(t, "the old key is out", func() bool { return s.client("old").Dial() == http.StatusUnauthorized })
	s.client("new").Must(`"previous_response_id":%q`, id)
}

func TestTermDrains(t *testing.T) {
	t.Parallel()
	up, resume := testkit.NewUpstream(t), make(chan struct{})
	up.Always(testkit.Paused("to the end", resume))
	s := startServer(t, "--upstream", up.URL)
	busy, idle := s.client("k"), s.client("k")
	idle.Dial()
	background := busy.Do(http.MethodPost, "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
	busy.Send(`"input":"go"`)
	busy.Next()

	s.Signal(syscall.SIGTERM)
	if e := idle.Next(); e.Get("code").Count() != 1012 {
		t.Errorf("the idle socket got %s", e)
	}
	close(resume)
	turn := busy.Read()
	if busy.Next(); turn.Status() != wire.Completed || s.Wait() != 0 {
		t.Fatalf("the turn ended with %s, and the server with %d", turn.Last(), s.Wait())
	}
	s.Start()
	for _, id := range []string{turn.ID(), background} {
		s.client("k").Must(`"previous_response_id":%q`, id)
	}
}

func TestRunOfAKilledReplicaFails(t *testing.T) {
	t.Parallel()
	up, redis := testkit.NewUpstream(t), testkit.NewRedis(t)
	up.Always(testkit.Paused("never ends", nil))
	doomed, other := startServer(t, "--upstream", up.URL, "--store", redis.URL), startServer(t, "--upstream", up.URL, "--store", redis.URL)
	id := doomed.client("k").Do(http.MethodPost, "/responses", `{"model":"m","input":"go","background":true}`).Body.Get("id").Str()
	doomed.Kill()
	if turn := other.client("k").Do(http.MethodGet, "/responses/"+id+"?stream=true", "").Turn(); turn.Check(false) != nil || turn.Status() != wire.Failed {
		t.Errorf("a follower got %s", turn)
	}
}
