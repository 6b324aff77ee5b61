package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/statefuld/statefuld/internal/testkit"
)

// signalledCodex notes each signal in a file, and goes on after SIGINT. It ends by itself within a minute.
const signalledCodex = `notes=$1
trap 'echo INT >> $notes' INT
trap 'echo TERM >> $notes; exit 3' TERM
echo "$STATEFULD_RUN_KEY $(grep -m1 base_url "$profile")" > $notes.server
: > $notes
for i in $(seq 1200); do sleep 0.05; done`

// A launched is statefuld codex with signalledCodex running.
type launched struct {
	*exec.Cmd
	t     *testing.T
	notes string
}

// launchSignalled starts a launcher in a session of its own, on a terminal if one is given.
func launchSignalled(u *launchUser, terminal *os.File) launched {
	notes := filepath.Join(u.t.TempDir(), "notes")
	cmd := u.command("--upstream", "demo", "--", notes)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: terminal != nil}
	if terminal != nil {
		cmd.Stdin = terminal
	}
	// Under nohup, or in a script's background, the tests ignore these signals, and a
	// child would inherit that. A signal that we catch is back at its default in a child.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT)
	err := cmd.Start()
	signal.Stop(caught)
	testkit.Must(u.t, err)
	l := launched{cmd, u.t, notes}
	l.awaitNotes("")
	return l
}

func (l launched) awaitNotes(want string) {
	l.t.Helper()
	testkit.Eventually(l.t, "Codex's notes to be "+want, func() bool {
		notes, err := os.ReadFile(l.notes)
		return err == nil && strings.Join(strings.Fields(string(notes)), " ") == want
	})
}

func (l launched) wantServer() {
	l.t.Helper()
	found := regexp.MustCompile(`(\w+) .*'(.*)'`).FindStringSubmatch(readDoc(l.t, l.notes+".server"))
	if body := testkit.NewClient(l.t, found[2], found[1]).Do(http.MethodGet, "/models", "").Body; !body.Get("data").First().Get("id").Blank() {
		return
	}
	l.t.Error("the private server lists no models")
}

func (l launched) end(sig syscall.Signal, wantStatus int) {
	l.t.Helper()
	testkit.Must(l.t, l.Process.Signal(sig))
	if err := l.Wait(); l.ProcessState.ExitCode() != wantStatus {
		l.t.Errorf("after %v: %v, want status %d", sig, err, wantStatus)
	}
}

func TestLaunchPassesOnEachSignalOnce(t *testing.T) {
	u := newLaunchUser(t, fakeCodex(t, signalledCodex))
	l := launchSignalled(u, nil)
	testkit.Must(t, l.Process.Signal(syscall.SIGINT))
	l.awaitNotes("INT")
	testkit.Must(t, syscall.Kill(-l.Process.Pid, syscall.SIGINT))
	l.awaitNotes("INT INT")
	l.wantServer()
	l.end(syscall.SIGTERM, 3)
	l.awaitNotes("INT INT TERM")

	launchSignalled(u, nil).end(syscall.SIGHUP, 128+int(syscall.SIGHUP))
}

func TestLaunchLeavesCtrlCToTheTerminal(t *testing.T) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	testkit.Must(t, err)
	defer keyboard.Close()
	testkit.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	testkit.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	testkit.Must(t, err)
	defer terminal.Close()

	l := launchSignalled(newLaunchUser(t, fakeCodex(t, signalledCodex)), terminal)
	fmt.Fprint(keyboard, "\x03")
	l.awaitNotes("INT")
	// A shell takes two signals that come together for one, so our copy of Ctrl-C is sent again by itself.
	testkit.Must(t, l.Process.Signal(syscall.SIGINT))
	l.wantServer()
	l.end(syscall.SIGTERM, 3)
	l.awaitNotes("INT TERM")
}

func TestLaunchSweepsAfterAKilledRunAndNotALiveOne(t *testing.T) {
	u := newLaunchUser(t, fakeCodex(t, signalledCodex))
	live := launchSignalled(u, nil)
	perRun := len(u.runFiles())
	killed := launchSignalled(u, nil)
	killed.end(syscall.SIGKILL, -1)
	killed.awaitNotes("TERM")
	if files := u.runFiles(); perRun == 0 || len(files) != 2*perRun {
		t.Fatalf("want the files of two runs: %q", files)
	}
	launchSignalled(u, nil).end(syscall.SIGTERM, 3)
	if files := u.runFiles(); len(files) != perRun {
		t.Errorf("want the live run's files: %q", files)
	}
	live.wantServer()
	live.end(syscall.SIGTERM, 3)
}
