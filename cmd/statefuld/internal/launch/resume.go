package launch

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/rawjson"
)

// maxRolloutHead bounds the first line of a thread's file, which has Codex's whole prompt in it.
const maxRolloutHead = 4 << 20

var threadIDSyntax = regexp.MustCompile(`^[\da-f][\da-f-]{35}$`)

// MainThread returns the first of some threads that the user can resume, or "". Codex's own
// files decide, since a sub-agent's thread is marked there, and a thread that was not kept has none.
func (u *User) MainThread(threads []string) string {
	parent := ""
	for _, id := range threads {
		switch about := u.aboutThread(id); {
		case about.Get("source").Kind() == '"': // A sub-agent's source is an object.
			return id
		case parent == "":
			parent = about.Get("session_id").Str()
		}
	}
	// In a review only a sub-agent asks the model.
	if u.aboutThread(parent).Get("source").Kind() == '"' {
		return parent
	}
	return ""
}

// aboutThread returns what Codex wrote at the head of a thread's file, or nil.
func (u *User) aboutThread(id string) rawjson.Value {
	if !threadIDSyntax.MatchString(id) {
		return nil
	}
	paths, _ := fs.Glob(os.DirFS(u.home), "sessions/*/*/*/rollout-*"+id+".jsonl") // The pattern is well formed.
	if len(paths) == 0 {
		return nil
	}
	file, err := os.Open(filepath.Join(u.home, paths[0]))
	if err != nil {
		return nil
	}
	defer file.Close()
	var head struct{ Payload json.RawMessage }
	_ = json.NewDecoder(io.LimitReader(file, maxRolloutHead)).Decode(&head) // A head that cannot be read says nothing.
	return rawjson.Value(head.Payload)
}

// lastingFlags are those of Codex's flags that hold for a thread, and not for one prompt.
// The flags that lift its safeguards are not among them, so the user chooses those anew.
var lastingFlags = []string{
	"-c", "-m", "--model", "-s", "--sandbox", "-C", "--cd", "-a", "--ask-for-approval",
	"--enable", "--disable", "--add-dir", "--search", "--no-alt-screen",
}

// A Resumption is the arguments with which Codex goes on with a thread as it was called this time.
type Resumption struct {
	Flags       [][]string // each with its value
	Command     []string
	NeedsPrompt bool
}

// Resume returns the arguments that resume a thread.
func (u *User) Resume(thread string) Resumption {
	var r Resumption
	if u.args.profile != "" {
		r.Flags = append(r.Flags, []string{"-p", u.args.profile})
	}
	command, ofExec := "", []string{"exec"}
	for args := u.args.rest; len(args) > 0 && args[0] != "--"; {
		name, value, length := nextArgument(args)
		args = args[length:]
		switch {
		case name == "--config":
			r.Flags = append(r.Flags, []string{"-c", value})
		case name == "--skip-git-repo-check":
			ofExec = append(ofExec, name)
		case slices.Contains(lastingFlags, name) && slices.Contains(valueFlags, name):
			r.Flags = append(r.Flags, []string{name, value})
		case slices.Contains(lastingFlags, name):
			r.Flags = append(r.Flags, []string{name})
		case command == "" && !strings.HasPrefix(name, "-"):
			command = name
		}
	}
	r.Command = []string{"resume", thread}
	if command == "exec" || command == "e" {
		r.Command, r.NeedsPrompt = append(ofExec, r.Command...), true
	}
	return r
}

// MayHoldKey reports whether a setting of the form NAME=VALUE is one that should not be shown.
// Keys are nested in the settings of providers, MCP servers and the shell, under any name.
func MayHoldKey(setting string) bool {
	name, value, _ := strings.Cut(setting, "=")
	isNumber := strings.Trim(value, "0123456789. ") == "" && len(value) < 10 // as in max_tokens=32000
	return !isNumber && (baseurl.IsCredential(name) || strings.Contains(name, ".") || strings.ContainsAny(value, "{[") || strings.Contains(value, "://"))
}
