package disk

import (
	"os"
	"path/filepath"
	"runtime"
)

// ConfigPath returns the path of a file where the system keeps a user's settings.
func ConfigPath(names ...string) (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "statefuld", filepath.Join(names...)), nil
}

// StatePath returns the path of a file where the system keeps a user's state.
func StatePath(name string) (string, error) {
	var dir string
	var err error
	switch {
	case filepath.IsAbs(os.Getenv("XDG_STATE_HOME")):
		dir = os.Getenv("XDG_STATE_HOME")
	case runtime.GOOS == "windows":
		dir, err = os.UserCacheDir() // %LocalAppData%
	case runtime.GOOS == "darwin":
		dir, err = os.UserConfigDir()
	default:
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	return filepath.Join(dir, "statefuld", name), err
}
