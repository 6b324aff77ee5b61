package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A proxySetting is what a test must change in a config from the manual.
type proxySetting struct{ addr, far, cert, key string }

// manualConfig returns the manual's config in a language, with each of the pairs replaced.
func manualConfig(t *testing.T, language string, pairs ...string) string {
	configs := matches(manual(t, "deployment.md"), "(?s)```"+language+"\n(.*?)```")
	if len(configs) != 1 {
		t.Fatalf("the manual has %d configs in %s", len(configs), language)
	}
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(configs[0], pairs[i]) {
			t.Fatalf("the manual's config no longer has %q", pairs[i])
		}
	}
	return strings.NewReplacer(pairs...).Replace(configs[0])
}

func startCaddy(t *testing.T, s proxySetting) {
	// With these options Caddy opens no other port, and asks nobody for a certificate.
	const options = "{\n\tadmin off\n\tauto_https off\n}\n"
	site := manualConfig(t, "caddyfile", "127.0.0.1:8787", s.far,
		"llm.example.com {", fmt.Sprintf("https://%s {\n\tbind 127.0.0.1\n\ttls %q %q", s.addr, s.cert, s.key))
	caddy := testkit.NewProcess(t, s.addr, testkit.Program(t, "caddy"), "run", "--config", "Caddyfile")
	testkit.Must(t, os.WriteFile(filepath.Join(caddy.Dir, "Caddyfile"), []byte(options+site), 0o600))
	caddy.Start()
}

func startNginx(t *testing.T, s proxySetting) {
	// nginx runs as one process, so that killing it leaves no worker, and writes only in its folder.
	// It ignores "user" unless root starts it, and then its default names a group that Debian lacks.
	const frame = `daemon off; master_process off; user root; pid nginx.pid; events {}
http {
access_log off;
client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
%s}`
	site := manualConfig(t, "nginx", "127.0.0.1:8787", s.far, "listen 443", "listen "+s.addr,
		"/etc/statefuld/cert.pem", s.cert, "/etc/statefuld/key.pem", s.key)
	nginx := testkit.NewProcess(t, s.addr, testkit.Program(t, "nginx"), "-p", ".", "-c", "nginx.conf", "-e", "stderr")
	testkit.Must(t, os.WriteFile(filepath.Join(nginx.Dir, "nginx.conf"), fmt.Appendf(nil, frame, site), 0o600))
	nginx.Start()
}

func TestLinkThroughTheProxiesOfTheManual(t *testing.T) {
	t.Parallel()
	for name, startProxy := range map[string]func(*testing.T, proxySetting){"Caddy": startCaddy, "nginx": startNginx} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			up := testkit.NewUpstream(t)
			far := startServer(t, "--upstream", up.URL, "--api-key", "k", "--upstream-key", "sk-model")
			cert, key, _ := testkit.Certificate(t)
			proxy := proxySetting{addr: testkit.FreeAddr(t), far: far.Addr, cert: cert, key: key}
			startProxy(t, proxy)
			near := newServer(t, "--upstream", "https://"+proxy.addr+"/v1", "--upstream-api", "websocket")
			near.Env = append(near.Env, "SSL_CERT_FILE="+cert)
			near.Start()

			// These instructions are far longer than deflate's window, so only zstd makes their repeat cheap.
			var instructions strings.Builder
			for instructions.Len() < 300<<10 {
				instructions.WriteString(rand.Text())
			}
			c := near.client("k")
			up.Then(testkit.Say("first"), testkit.Say("second"))
			id := c.Must(`"instructions":%q,"input":"one"`, instructions.String()).ID()
			first := far.metric("client_received_bytes_total")
			turn := c.Must(`"instructions":%q,"input":"two","previous_response_id":%q`, instructions.String(), id)
			if second := far.metric("client_received_bytes_total") - first; turn.Text() != "second" || first < 100<<10 || second > 5<<10 {
				t.Errorf("the turns uploaded %d and %d bytes, and the last said %q", first, second, turn.Text())
			}
			up.WantContext(t, "user: one", "assistant: first", "user: two")

			if turn := near.client("sk-wrong").Ask(`"input":"one"`); turn.Code() != "invalid_api_key" {
				t.Errorf("a wrong key got %s", turn)
			}
		})
	}
}
