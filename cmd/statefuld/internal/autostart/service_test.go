//go:build unix

package autostart

import (
	"bytes"
	"encoding/xml"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/tomledit"
	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/testkit"
)

// A rig has a manager whose commands note their names in a file.
type rig struct {
	Installer
	t           *testing.T
	home, calls string
	plan        Plan
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, home: t.TempDir(), calls: filepath.Join(t.TempDir(), "calls")}
	note := func(name string) []string { return []string{"sh", "-c", `echo $0 >> "$1"`, name, r.calls} }
	r.Installer = Installer{Folder: Folder(filepath.Join(r.home, "service")), Manager: systemd(r.home), Patience: 100 * time.Millisecond}
	r.Manager.probe, r.Manager.forget, r.Manager.start, r.Manager.stop = nil, note("forget"), [][]string{note("start")}, [][]string{note("stop")}
	r.plan = Plan{Catalog: []byte("{}"), Settings: func(tomledit.Values) ([]tomledit.Setting, error) {
		return []tomledit.Setting{
			{Path: tomledit.Path{"model"}, Value: r.plan.Model}, {Path: tomledit.Path{"model_provider"}, Value: "s"},
			{Path: tomledit.Path{"model_providers", "s"}, Value: map[string]any{"base_url": "u", "auth": "a"}},
		}, nil
	}}
	r.plan.Record = Record{Program: "/bin/true", Model: "ours", NoStart: true, Codex: CodexEdit{Path: filepath.Join(r.home, "config.toml"), ProviderID: "s"}}
	return r
}

func (r *rig) install() { r.t.Helper(); testkit.Must(r.t, r.Install(r.t.Context(), r.plan)) }

func (r *rig) uninstall() {
	r.t.Helper()
	_, err := r.Uninstall(r.t.Context())
	testkit.Must(r.t, err)
}

func (r *rig) read(path string) string {
	f, err := readFile(path)
	testkit.Must(r.t, err)
	return string(f.content)
}

// files returns the mode and content of each file.
func (r *rig) files() map[string]string {
	all := map[string]string{}
	testkit.Must(r.t, filepath.Walk(r.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && !strings.HasSuffix(path, ".lock") {
			all[path] = info.Mode().String() + r.read(path)
		}
		return err
	}))
	return all
}

func TestUninstallGivesBackEveryKindOfFile(t *testing.T) {
	for name, script := range map[string]string{
		"missing": "true", "empty": "touch config.toml", "shared": "printf 'model=\"x\"' > config.toml; chmod 664 config.toml",
		"link": "echo a=1 > real; ln -s real config.toml", "link to nothing": "ln -s real config.toml",
	} {
		r := newRig(t)
		prepare := exec.CommandContext(t.Context(), "sh", "-c", script)
		prepare.Dir = r.home
		testkit.Must(t, prepare.Run())
		before := r.files()
		r.install()
		first := r.files()
		if r.install(); !maps.Equal(r.files(), first) || !strings.HasPrefix(first[r.Folder.keyPath()], "-rw-------") {
			t.Errorf("%s: a second install made %q of %q", name, r.files(), first)
		}
		if r.uninstall(); !maps.Equal(r.files(), before) {
			t.Errorf("%s: %q came back as %q", name, before, r.files())
		}
	}
}

func TestAnotherCodexHomeGivesBackTheFirst(t *testing.T) {
	r := newRig(t)
	r.install()
	first := r.plan.Codex.Path
	r.plan.Codex.Path += ".other"
	if r.install(); r.read(first) != "" || r.read(r.plan.Codex.Path) == "" {
		t.Error(r.files())
	}
}

func TestUninstallKeepsAnotherProviderThatTheUserChose(t *testing.T) {
	r := newRig(t)
	path := r.plan.Codex.Path
	testkit.Must(t, disk.Replace(path, []byte("model = 'first'\n")))
	r.install()
	edited := strings.NewReplacer("'ours'", "'next'", "provider = 's'", "provider = 'mine'", "'u'", "'v'").Replace(r.read(path))
	testkit.Must(t, disk.Replace(path, []byte(edited)))
	if r.uninstall(); r.read(path) != "model = 'next'\nmodel_provider = 'mine'\n" {
		t.Error(r.read(path))
	}
}

func TestAFailedInstallChangesNothing(t *testing.T) {
	for _, isUpdate := range []bool{false, true} {
		for want, spoil := range map[string]func(*rig){
			"did not start": func(*rig) {},
			"exit status 1": func(r *rig) { r.Manager.start = [][]string{{"false"}} },
			"cannot reach":  func(r *rig) { r.Manager.probe = []string{"false"} },
			"cannot write":  func(r *rig) { r.Manager.Path = r.home },
			"line 1":        func(r *rig) { testkit.Must(t, disk.Replace(r.plan.Codex.Path, []byte("[["))) },
		} {
			r := newRig(t)
			if isUpdate {
				r.install()
			}
			spoil(r)
			before := r.files()
			r.plan.NoStart, r.plan.Model = false, "newer"
			if err := r.Install(t.Context(), r.plan); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(r.files(), before) {
				t.Errorf("want %q, got %v, and %q became %q", want, err, before, r.files())
			}
		}
	}
}

func TestInstallWaitsForTheService(t *testing.T) {
	r := newRig(t)
	r.plan.NoStart, r.Patience = false, testkit.Patience
	done := make(chan error, 1)
	go func() { done <- r.Install(t.Context(), r.plan) }()
	testkit.Eventually(t, "the manager starts it", func() bool { return r.read(r.calls) == "stop\nstart\n" })
	if err := r.Install(t.Context(), r.plan); err == nil || !strings.Contains(err.Error(), "another statefuld service") {
		t.Errorf("a second install at once gave %v", err)
	}
	unmark, err := r.Folder.MarkRunning(t.Context())
	testkit.Must(t, err)
	testkit.Must(t, <-done)
	unmark()

	// An update that does not come up starts the earlier install again.
	r.Patience = 0
	if err := r.Install(t.Context(), r.plan); err == nil {
		t.Error("an update that never ran succeeded")
	}
	if r.uninstall(); r.read(r.calls) != strings.Repeat("stop\nstart\n", 3)+"stop\nforget\n" {
		t.Error(r.read(r.calls))
	}
}

// systemd-analyze fails unless it finds the program at the path that it has read.
func TestSystemdReadsOddPathsAsText(t *testing.T) {
	analyze := testkit.Program(t, "systemd-analyze")
	for _, name := range []string{"my 100%h $HOME ${X}; 家", `it's "a" \n %h $HOME`} {
		dir := t.TempDir()
		m, program := systemd(dir), filepath.Join(dir, name)
		testkit.Must(t, os.Symlink(testkit.Program(t, "true"), program))
		unit, err := m.define(Folder(program).Command(program, "run"))
		testkit.Must(t, err)
		testkit.Must(t, disk.Replace(m.Path, unit))
		verify := exec.CommandContext(t.Context(), analyze, "--user", "verify", m.Path)
		verify.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
		if said, err := verify.CombinedOutput(); err != nil || bytes.Contains(said, []byte("statefuld.service")) {
			t.Errorf("%v: %s\n%s", err, said, unit)
		}
	}
}

func TestOtherManagersGetOddPathsAsText(t *testing.T) {
	command := []string{"/a <b> & 100% $c's/家", "run"}
	var agent struct {
		Words []string `xml:"dict>array>string"`
	}
	text, err := launchd("", 501).define(command)
	testkit.Must(t, err)
	if err := xml.Unmarshal(text, &agent); err != nil || !slices.Equal(agent.Words, command) {
		t.Errorf("%v: %s", err, text)
	}
	var task struct {
		Line string `xml:"Actions>Exec>Arguments"`
	}
	text, err = taskScheduler("", "S-1").define(command)
	testkit.Must(t, err)
	text, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(text)
	testkit.Must(t, err)
	if err := xml.Unmarshal(bytes.Replace(text, []byte("UTF-16"), []byte("UTF-8"), 1), &task); err != nil || task.Line != `--headless "`+command[0]+`" "run"` {
		t.Errorf("%v: %s", err, text)
	}
	if _, err := taskScheduler("", "S-1").define([]string{`C:\%PATH%\x`}); err == nil {
		t.Error("a path that Windows would expand was accepted")
	}
}

func TestALargeLogIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log")
	for _, text := range []string{strings.Repeat("x", disk.MaxLogSize), "a\nb\n"} {
		_, err := Log(path).Write([]byte(text))
		testkit.Must(t, err)
	}
	if lastLine(path) != "b" || len(lastLine(path+".old")) != disk.MaxLogSize {
		t.Error("the log was not set aside")
	}
}
