//go:build unix

package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestLaunchKeepsSecretsOutOfTheModelsShell(t *testing.T) {
	t.Parallel()
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		far := startServer(t, "--upstream", up.URL, "--store", "memory")
		writeFile(t, filepath.Join(u.home, "statefuld", "config.toml"), defaultUpstream(up.URL, "key_env = 'VENDOR'"))
		writeFile(t, filepath.Join(u.home, ".profile"), "export VENDOR=HIDDEN1\n")
		writeFile(t, filepath.Join(u.home, ".env"), "STATEFULD_SERVER_KEY=HIDDEN2\r\n")
		u.env = append(u.env, "VENDOR=HIDDEN1", "STATEFULD_REDIS_URL=redis://:HIDDEN3@127.0.0.1", "MINE=kept")
		for _, flags := range [][]string{nil, {"--server", far.URL}} {
			up.ThenOnPost(testkit.Stream(testkit.Events(shell("c", `env; echo "run key:[$STATEFULD_RUN_KEY]"`))...))
			u.mustExec(append(flags, "--model", "a"), "hello")
			body := up.Last().Body
			if !bytes.Contains(body, []byte("MINE=kept")) || !bytes.Contains(body, []byte("run key:[]")) || bytes.Contains(body, []byte("HIDDEN")) {
				t.Errorf("with %q, the model read %s", flags, body[max(0, len(body)-3000):])
			}
		}
	})
}

func TestLaunchKeepsAKeyInZshEnvOutOfTheModelsShell(t *testing.T) {
	t.Parallel()
	zsh := testkit.Program(t, "zsh")
	testkit.EachCodex(t, func(t *testing.T, o testkit.CodexOptions) {
		up, u := listingUpstream(t), newLaunchUser(t, o.Program)
		writeFile(t, filepath.Join(u.home, ".zshenv"), "export STATEFULD_UPSTREAM_KEY=HIDDEN MINE=kept\n")
		u.env = append(u.env, "STATEFULD_UPSTREAM_KEY=HIDDEN")
		up.ThenOnPost(testkit.Stream(testkit.Events(testkit.Call("c", "exec_command", fmt.Sprintf(`{"cmd":"env","shell":%q}`, zsh)))...))
		u.mustExec([]string{"--upstream", up.URL, "--model", "a"}, "hello")
		if body := up.Last().Body; !bytes.Contains(body, []byte("MINE=kept")) || bytes.Contains(body, []byte("HIDDEN")) {
			t.Errorf("the model read %s", body[max(0, len(body)-3000):])
		}
	})
}

func TestLaunchFindsSecretsUnderAnyName(t *testing.T) {
	t.Parallel()
	url, dir := listingUpstream(t).URL, t.TempDir()
	withSecrets := strings.Replace(url, "://", "://me:HIDDEN-password@", 1) + "?key=HIDDEN-query"
	writeFile(t, filepath.Join(dir, "key"), "sk-the-first-of-a-pool\nHIDDEN-key-of-some-length\n")
	config := writeFile(t, filepath.Join(dir, "c.toml"), defaultUpstream(withSecrets, "key_file = 'key'\nheaders = { X-Token = 'Bearer HIDDEN-header', X-Stage = 'production' }"))
	for _, flags := range [][]string{
		{"--config", config},
		{"--upstream", withSecrets, "--upstream-key", "HIDDEN-key-of-some-length", "--upstream-header", "X-Token: Bearer HIDDEN-header", "--upstream-header", "X-Stage: production"},
	} {
		u := newLaunchUser(t, fakeCodex(t, "env"))
		u.env = append(u.env, "A=HIDDEN-password", "B=HIDDEN-query", "C=Bearer HIDDEN-header", "D=key=HIDDEN-key-of-some-length", "E="+withSecrets,
			"STATEFULD_STORE=redis://:HIDDEN-redis@127.0.0.1", "F=HIDDEN-redis", "PROVIDER_API_KEY=HIDDEN", "STAGE=production")
		if out, log, _ := u.run(append(flags, "--model", "a")...); strings.Contains(out, "HIDDEN") || !strings.Contains(out, "STAGE=production") {
			t.Errorf("with %q, Codex got\n%s\n%s", flags, out, log)
		}
	}
}
