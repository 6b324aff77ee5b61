package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestRedisAddressIsNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, store := range []string{
		"localhost:6379", "[::1]:6379", ":6379", "redis:6379/2", "//cache:6379", "a:1,b:2", "a,b:6379", "u:HIDDEN@host", ":HIDDEN@host:6379",
		"u:HID/DEN@host", "HIDDEN@host:6379", "redis:/x", "REDISS:/:HIDDEN@x", "rediss//x", "redis+cluster:a", "cache:6380,password=HIDDEN", " host:6379\r",
	} {
		for _, name := range []string{"serve", "bench"} {
			_, log, err := command(t, name, "--store", store)
			if said := fmt.Sprint(log, err); err == nil || !strings.Contains(err.Error(), "redis://") || strings.Contains(said, "HID") {
				t.Errorf("%s --store %s: %s", name, store, said)
			}
		}
	}
	if made, _ := os.ReadDir("."); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
	for _, path := range []string{`C:\x`, `c:/me@work/x`, "./host:6379", "/var/a:1", "state.db", "redis.db", "redis/state.db", "me@work.db", "at-12:30.db"} {
		if isRedisAddress(path) {
			t.Errorf("%s is a file", path)
		}
	}
}

func TestFileNamedLikeRedisStillOpens(t *testing.T) {
	t.Chdir(t.TempDir())
	for content, want := range map[string]string{"": "msg=serving", "damaged": "failed: --store"} {
		log, err := startAndStop(t, "--upstream demo --store "+writeFile(t, "u:HIDDEN@host:6379", content))
		log += fmt.Sprint("failed: ", err)
		if !strings.Contains(log, want) || !strings.Contains(log, "redis://") || strings.Contains(log, "HIDDEN") {
			t.Errorf("want %s: %s", want, log)
		}
	}
}

func TestSlipsGetAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "c.toml", "[[upstream]]\nname='a'\nurl='http://127.0.0.1:1'\ndefault=true\nkey_env='STATEFULD_A_KEY'\n")
	const demo, keyed = "--upstream demo ", "--upstream http://127.0.0.1:1 --api-key HIDDEN "
	for _, c := range []struct{ env, flags, want string }{
		{"", demo + "--store redis", "redis://"},
		{"", demo + "--store 10.0.0.5", "redis://"},
		{"", demo + "--store state.db", ""},
		{"", demo + "--store=~/s.db", "--store starts with a ~"},
		{"STATEFULD_API_KEY_FILE=~/keys", demo, "--api-key-file starts with a ~"},
		{"", demo + "--cache-size 512", "512MiB"},
		{"STATEFULD_MAX_REQUEST_SIZE=64", demo, "--max-request-size has no unit"},
		{"STATEFULD_CACHE_SIZE=64", demo + "--cache-size 512B --max-request-size 1000000", ""},
		{"", keyed, "--upstream-key"},
		{"", keyed + "--upstream-key HIDDEN", ""},
		{"", keyed + "--upstream-header Authorization:HIDDEN", ""},
		{"", keyed + "--log-level ERROR", ""},
		{"STATEFULD_APIKEY=HIDDEN", demo, "mean STATEFULD_API_KEY?"},
		{"statefuld_api_key=HIDDEN", demo, "mean STATEFULD_API_KEY?"},
		{"STATEFUL_API_KEY=HIDDEN", demo, "mean STATEFULD_API_KEY?"},
		{"STATEFULD_UPSTREAM_API_KEY=HIDDEN", demo, "mean STATEFULD_UPSTREAM_KEY?"},
		{"STATEFULD_UPSTREM=HIDDEN", "--config none.toml", "mean STATEFULD_UPSTREAM?"},
		{"STATEFULD_PORT=8080", demo, "mean STATEFULD_LISTEN?"},
		{"STATEFULD_COLOUR_SCHEME=HIDDEN", demo, "variable=STATEFULD_COLOUR_SCHEME"},
		{"STATEFULD_PORT=tcp://10.0.0.1:80 STATEFULD_SERVICE_HOST=x STATEFULD_REDIS_PORT_6379_TCP_ADDR=x", demo, ""},
		{"STATEFULD_A_KEY=HIDDEN", "--config c.toml --api-key HIDDEN", ""},
	} {
		t.Run(c.env+c.flags, func(t *testing.T) {
			for entry := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			log, err := startAndStop(t, c.flags)
			var warnings strings.Builder
			for line := range strings.Lines(log) {
				if strings.Contains(line, "level=WARN") && !strings.Contains(line, "demo") {
					warnings.WriteString(line)
				}
			}
			if !strings.Contains(warnings.String(), c.want) || c.want == "" && (warnings.Len() > 0 || err != nil) || strings.Contains(log, "HIDDEN") {
				t.Errorf("want the warning %q: %s", c.want, log)
			}
		})
	}
}

func TestCodexWarnsOfSlips(t *testing.T) {
	t.Setenv("STATEFULD_CONFG", "x")
	t.Setenv("STATEFULD_CACHE_SIZE", "64")
	self, err := os.Executable()
	testkit.Must(t, err)
	_, log, err := command(t, "codex", "--codex", self, "--config=")
	if err == nil || !strings.Contains(log, "mean STATEFULD_CONFIG?") || !strings.Contains(log, "64MiB") {
		t.Errorf("%v: %s", err, log)
	}
}

func TestConfigPrintedForAllAddresses(t *testing.T) {
	said, err := startAndStop(t, "--upstream demo --api-key k --listen 0.0.0.0:0")
	if err != nil || !strings.Contains(said, `"http://HOST:`) || strings.Contains(said, "127.0.0.1") || !strings.Contains(said, "plain HTTP") {
		t.Errorf("%v: %s", err, said)
	}
}

func TestSecondStart(t *testing.T) {
	t.Parallel()
	cert, key, _ := testkit.Certificate(t)
	store := filepath.Join(t.TempDir(), "state.db")
	plain := startServer(t, "--upstream", "demo", "--store", store)
	secure := startServer(t, "--upstream", "demo", "--tls-cert", cert, "--tls-key", key)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }))
	defer other.Close()
	for _, c := range [][3]string{
		{store, "127.0.0.1:0", "already running"},
		{"memory", plain.Addr, "already running"},
		{"memory", secure.Addr, "already running"},
		{"memory", other.Listener.Addr().String(), "the program that has the port"},
	} {
		if _, _, err := command(t, "serve", "--upstream", "demo", "--store", c[0], "--listen", c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for args, want := range map[string]string{"help": "doctor", "help serve": "--log-level", "help codex": "--provider-id", "version": "statefuld " + buildVersion() + "\n"} {
		if out, _, err := command(t, strings.Fields(args)...); err != nil || !strings.Contains(out, want) {
			t.Errorf("%s: %v: %s", args, err, out)
		}
	}
	if _, _, err := command(t, "help", "me"); err == nil {
		t.Error("there is no such command")
	}
}

func TestDurationsTakeDays(t *testing.T) {
	for text, hours := range map[string]time.Duration{"30d": 720, "1d12h": 36, "1.5d": 36, "2h": 2, "d": 0, "0d": 0, "-1d": 0, "1.2.3d": 0, "3days": 0, "999999d": 0} {
		var s span
		if err := s.UnmarshalText([]byte(text)); time.Duration(s) != hours*time.Hour || (err != nil) != (hours == 0) {
			t.Errorf("%q: %v, %v", text, time.Duration(s), err)
		}
	}
}

func TestBenchTakesAFolder(t *testing.T) {
	dir := t.TempDir()
	if _, _, err := command(t, "bench", dir); err == nil || !strings.Contains(err.Error(), "no .jsonl files") {
		t.Errorf("an empty folder: %v", err)
	}
	const rollout = `{"type":"session_meta","payload":{}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"hi"}]}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"ho"}]}}`
	testkit.Must(t, os.MkdirAll(filepath.Join(dir, "2026", "01"), 0o700))
	for name, text := range map[string]string{"2026/01/rollout-a.jsonl": rollout, "b.jsonl": rollout, "history.jsonl": "{}", "notes.txt": ""} {
		writeFile(t, filepath.Join(dir, name), text)
	}
	out, log, err := command(t, "bench", dir)
	if err != nil || !strings.Contains(out, "2 Codex threads") || !strings.Contains(log, "history.jsonl") || strings.Contains(log, "notes") {
		t.Errorf("%v: %s%s", err, out, log)
	}
}
