// Package testkit has what the tests of several packages share: a scripted
// upstream, a client, the stream guarantee as a check, and real Redis and Codex.
// Everything that it starts listens on loopback, and ends with the test.
package testkit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Patience is how long a test waits for what should take a moment.
const Patience = 30 * time.Second

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Path returns the absolute path of a file of the project.
func Path(t testing.TB, fromRoot ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, fromRoot...)...)
		}
	}
	t.Fatal("no go.mod above the test")
	return ""
}

// Program returns the path of a program. Without it the test is skipped, or in CI fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Missing skips a test for want of something that must be installed. In CI the test fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s, and CI=true", what)
	}
	t.Skipf("needs %s", what)
}

var lastPort = func() *atomic.Int32 {
	var port atomic.Int32
	port.Store(rand.Int32N(10000))
	return &port
}()

// FreeAddr returns an address from below the range that the kernel hands out, so
// that nothing takes it while its process is starting or down.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 200 {
		addr := fmt.Sprint("127.0.0.1:", 11000+lastPort.Add(1)%10000)
		if l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", addr); err == nil {
			Must(t, l.Close())
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}

// Process is a server that can be killed and started again on its address.
type Process struct {
	Addr string
	Dir  string   // its working and home folder
	Env  []string // besides PATH, HOME and GORACE

	t    testing.TB
	argv []string
	cmd  *exec.Cmd
	done chan struct{}
}

// NewProcess returns a process that has not been started.
func NewProcess(t testing.TB, addr string, argv ...string) *Process {
	p := &Process{Addr: addr, Dir: t.TempDir(), t: t, argv: argv}
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() {
			t.Logf("%s logged:\n%s", filepath.Base(argv[0]), log[max(0, len(log)-1500):])
		}
	})
	return p
}

// Start runs the process, and waits until it accepts connections.
func (p *Process) Start() *Process {
	p.t.Helper()
	log, err := os.OpenFile(filepath.Join(p.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(p.t, err)
	defer log.Close()
	cmd, done := exec.CommandContext(context.Background(), p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, log, log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Dir, "GORACE=" + os.Getenv("GORACE")}, p.Env...)
	Must(p.t, cmd.Start())
	p.cmd, p.done = cmd, done
	go func() {
		_ = cmd.Wait() // Wait has its exit code
		close(done)
	}()
	Eventually(p.t, p.argv[0]+" listens", func() bool {
		select {
		case <-done:
			p.t.Fatalf("%v ended: %s", p.argv, p.Log())
		default:
		}
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", p.Addr)
		return err == nil && conn.Close() == nil
	})
	return p
}

// Signal sends a signal.
func (p *Process) Signal(sig os.Signal) { Must(p.t, p.cmd.Process.Signal(sig)) }

// Kill ends the process at once, if it runs.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.done
	}
}

// KillAndGetCPU ends the process, and returns all the processor time that it has used.
func (p *Process) KillAndGetCPU() time.Duration {
	p.Kill()
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Wait returns the exit code of a process that is ending.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%s is still running", p.argv[0])
	}
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(filepath.Join(p.Dir, "log")) // there is none before the start
	return string(log)
}

// RealSource returns over 120 KiB of real source code: Go's own HTTP server.
func RealSource(t testing.TB) []byte {
	t.Helper()
	root, err := exec.CommandContext(t.Context(), Program(t, "go"), "env", "GOROOT").Output()
	Must(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", "net", "http", "server.go"))
	Must(t, err)
	return source
}
