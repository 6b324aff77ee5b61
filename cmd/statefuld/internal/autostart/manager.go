package autostart

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// A Manager is the part of a system that starts a user's programs at login, and again when they end.
//
// github.com/kardianos/service does not fit here. On Windows it makes only services of the
// whole machine, which need an administrator, and its units leave % and $ in a path unescaped.
type Manager struct {
	Name string
	Path string // of the file that defines the service

	define      func(command []string) ([]byte, error)
	probe       []string   // succeeds if the manager can be reached
	start, stop [][]string // now, and at later logins
	forget      []string   // follows the removal of the file
}

// ManagerOf returns the manager of a system, as runtime.GOOS names it.
func ManagerOf(system string, folder Folder) (Manager, error) {
	switch system {
	case "darwin":
		home, err := os.UserHomeDir()
		return launchd(home, os.Getuid()), err
	case "windows":
		account, err := user.Current()
		if err != nil {
			return Manager{}, err
		}
		return taskScheduler(folder, account.Uid), nil
	}
	dir, err := os.UserConfigDir()
	return systemd(dir), err
}

// run runs commands until one fails.
func (m Manager) run(ctx context.Context, commands ...[]string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, command := range commands {
		if len(command) == 0 {
			continue
		}
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.WaitDelay = time.Second
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, strings.Join(strings.Fields(string(said)), " "))
		}
	}
	return nil
}

// The colon before the command turns off the expansion of $.
const systemdUnit = `[Unit]
Description=statefuld for Codex
StartLimitIntervalSec=0

[Service]
ExecStart=:%s
SyslogIdentifier=statefuld
Restart=always
RestartSec=2
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`

func systemd(configDir string) Manager {
	const unit = "statefuld.service"
	path := filepath.Join(configDir, "systemd", "user", unit)
	ctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`, "\t", `\t`)
	return Manager{
		Name: "systemd", Path: path, probe: ctl("show", "--property=Version"), forget: ctl("daemon-reload"),
		// With the path, systemd finds the unit even if the shell has another XDG_CONFIG_HOME than it has.
		start: [][]string{ctl("enable", path), ctl("restart", unit)},
		stop:  [][]string{ctl("stop", unit), ctl("disable", unit)},
		define: func(command []string) ([]byte, error) {
			if strings.ContainsAny(command[0], "\"'\\\n\r\t") { // systemd takes these in an argument, but not in the program's path.
				command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
			}
			return fmt.Appendf(nil, systemdUnit, spell(command, func(word string) string { return `"` + escape.Replace(word) + `"` })), nil
		},
	}
}

const launchdAgent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>statefuld</string>
  <key>ProgramArguments</key><array>%s</array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

func launchd(home string, uid int) Manager {
	path, domain := filepath.Join(home, "Library", "LaunchAgents", "statefuld.plist"), fmt.Sprintf("gui/%d", uid)
	return Manager{
		Name: "launchd", Path: path, probe: []string{"launchctl", "print", domain},
		start: [][]string{{"launchctl", "enable", domain + "/statefuld"}, {"launchctl", "bootstrap", domain, path}},
		stop:  [][]string{{"launchctl", "bootout", domain + "/statefuld"}},
		define: func(command []string) ([]byte, error) {
			return fmt.Appendf(nil, launchdAgent, spell(command, func(word string) string { return "<string>" + html.EscapeString(word) + "</string>" })), nil
		},
	}
}

// The trigger that repeats starts a service that has ended, and conhost keeps its window from showing.
const scheduledTask = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>%[1]s</UserId></LogonTrigger>
    <TimeTrigger><Repetition><Interval>PT1M</Interval></Repetition><StartBoundary>2020-01-01T00:00:00</StartBoundary></TimeTrigger>
  </Triggers>
  <Principals><Principal id="User"><UserId>%[1]s</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User"><Exec><Command>%%SystemRoot%%\System32\conhost.exe</Command><Arguments>--headless %[2]s</Arguments></Exec></Actions>
</Task>
`

func taskScheduler(folder Folder, userID string) Manager {
	path, name := folder.file("task.xml"), "statefuld-"+userID // All users' tasks are in one list.
	task := func(verb string, args ...string) []string {
		return append([]string{"schtasks", verb, "/TN", name}, args...)
	}
	return Manager{
		Name: "Task Scheduler", Path: path,
		start: [][]string{task("/Create", "/XML", path, "/F"), task("/Run")},
		stop:  [][]string{task("/End"), task("/Delete", "/F")},
		define: func(command []string) ([]byte, error) {
			line := spell(command, func(word string) string { return `"` + word + `"` }) // No path on Windows has a quote.
			for i, part := range strings.Split(line, "%") {
				if _, isVariable := os.LookupEnv(part); isVariable && i > 0 {
					return nil, fmt.Errorf("a task cannot have %%%s%% in a path, since Windows would replace it; rename that folder", part)
				}
			}
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(fmt.Appendf(nil, scheduledTask, userID, html.EscapeString(line)))
		},
	}
}

func spell(command []string, quote func(string) string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quote(word)
	}
	return strings.Join(words, " ")
}
