package launch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/statefuld/statefuld/internal/disk"
)

const effortKey = "model_reasoning_effort"

// choicesPath names the file that keeps what the user chose inside Codex. Codex
// alone would keep that apart for each profile, so we do too.
func choicesPath(profile string) string {
	name := "choices.toml"
	if profile != "" {
		name = profile + "." + name
	}
	path, _ := disk.ConfigPath("codex", name) // Without one, updateFile says so.
	return path
}

// choicesFor returns the earlier choices that hold for a run on a model. An
// effort was chosen for one model, and may mean nothing to another.
func (u *User) choicesFor(model string) settings {
	choices := layered(u.choices)
	if choices.text("model") != model {
		delete(choices, effortKey)
	}
	return choices
}

// keepChoices saves what Codex has changed in the profile of a run, such as the
// model, the effort or a trusted folder, because that profile is about to be removed.
func (u *User) keepChoices(written settings, profilePath string) error {
	now, err := readSettings(profilePath)
	if err != nil || len(now) == 0 || reflect.DeepEqual(written, now) {
		return err
	}
	return updateFile(u.choicesPath, func(choices settings) {
		choices.applyChanges(written, now)
		// The model and its effort are one choice, even if only one of them changed.
		if now.text("model") != written.text("model") || now.text(effortKey) != written.text(effortKey) {
			choices["model"] = now.text("model")
			delete(choices, effortKey)
			if effort := now.text(effortKey); effort != "" {
				choices[effortKey] = effort
			}
		}
	})
}

// updateFile changes a file under a lock, since several runs can end at once, and
// replaces it whole, since another can be starting.
func updateFile(path string, change func(settings)) error {
	if path == "" {
		return errors.New("this system has no config folder")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	unlock, err := disk.Lock(context.Background(), filepath.Join(filepath.Dir(path), ".lock"), 5*time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	s, err := readSettings(path)
	if err != nil {
		return err
	}
	change(s)
	text, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	return disk.Replace(path, text)
}
