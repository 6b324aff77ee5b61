package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A User is how someone has set up Codex, and how they call it this time.
type User struct {
	home        string // Codex's
	args        arguments
	config      settings // config.toml
	profile     settings // the file that their -p names
	choices     settings // what they chose inside Codex in earlier runs
	choicesPath string   // "" if the system has no config folder
}

// ReadUser reads the user's arguments for Codex, and their settings. It refuses
// those with which a prompt would not go to the provider of that id.
func ReadUser(args []string, providerID string) (*User, error) {
	parsed, err := parseArguments(args, providerID)
	if err != nil {
		return nil, err
	}
	home, err := codexHome()
	if err != nil {
		return nil, fmt.Errorf("cannot use Codex's home: %w", err)
	}
	if err := checkDotEnv(filepath.Join(home, ".env")); err != nil {
		return nil, err
	}
	u := &User{home: home, args: parsed, choicesPath: choicesPath(parsed.profile)}
	if u.config, err = readSettings(filepath.Join(home, "config.toml")); err != nil {
		return nil, err
	}
	if parsed.profile != "" {
		if u.profile, err = readSettings(filepath.Join(home, parsed.profile+profileSuffix)); err != nil {
			return nil, err
		}
	}
	if u.choices, err = readSettings(u.choicesPath); err != nil {
		return nil, err
	}
	return u, nil
}

// codexHome returns the folder of Codex's settings. Like Codex, it makes the
// usual one, and wants one that CODEX_HOME names to exist.
func codexHome() (string, error) {
	if home := os.Getenv("CODEX_HOME"); home != "" {
		if _, err := os.Stat(home); err != nil {
			return "", err
		}
		return filepath.Abs(home)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	home = filepath.Join(home, ".codex")
	return home, os.MkdirAll(home, 0o700)
}

// PreferredModel returns the model that the user last chose in Codex, or else
// that their settings name. It returns "" if neither is among the models.
func (u *User) PreferredModel(models []Model) string {
	for _, layer := range []settings{u.choices, u.profile, u.config} {
		if model := layer.text("model"); isListed(models, model) {
			return model
		}
	}
	return ""
}

func isListed(models []Model, id string) bool {
	return slices.ContainsFunc(models, func(m Model) bool { return m.ID == id })
}
