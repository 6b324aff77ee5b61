package main

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

// The test binary stands in for other programs, so that they run as real
// processes, and under the race detector when the tests do.
const roleVariable = "TEST_BINARY_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "statefuld":
		main()
	case "mcp":
		serveMCP(os.Stdin, os.Stdout)
	case "copy":
		serveCopy(os.Args[1], os.Args[2])
	default:
		os.Exit(m.Run())
	}
}

// A server is "statefuld serve" in a process of its own.
type server struct {
	*testkit.Process
	t   testing.TB
	URL string
}

func newServer(t testing.TB, flags ...string) *server {
	self, err := os.Executable()
	testkit.Must(t, err)
	addr := testkit.FreeAddr(t)
	s := &server{testkit.NewProcess(t, addr, append([]string{self, "serve", "--listen", addr}, flags...)...), t, "http://" + addr}
	s.Env = []string{roleVariable + "=statefuld"}
	t.Cleanup(func() {
		if strings.Contains(s.Log(), "DATA RACE") {
			t.Error(s.Log())
		}
	})
	return s
}

func startServer(t testing.TB, flags ...string) *server {
	s := newServer(t, flags...)
	s.Start()
	return s
}

func (s *server) client(key string) *testkit.Client { return testkit.NewClient(s.t, s.URL, key) }

// command runs a subcommand in this process.
func command(t *testing.T, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, log bytes.Buffer
	err = run(ctx, args, console{&out, &log})
	return out.String(), log.String(), err
}
