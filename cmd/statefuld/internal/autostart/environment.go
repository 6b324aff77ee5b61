package autostart

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// carriedVariables say where the user's files are and how the network is reached.
// A manager starts the service without the shell's variables, so the record has these.
var carriedVariables = []string{
	"XDG_CONFIG_HOME", "XDG_STATE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// Environment returns this process's values of the variables that the service needs too.
func Environment() map[string]string {
	env := map[string]string{}
	for _, name := range carriedVariables {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return env
}

// UseEnvironment gives this process those values, and takes away statefuld's own variables
// and those of keys. An install thus checks the very settings with which the service will run.
func UseEnvironment(env map[string]string, keyVariables []string) (err error) {
	for _, name := range keyVariables {
		err = errors.Join(err, os.Unsetenv(name))
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToUpper(name), "STATEFULD_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, value := range env {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// Program returns the lasting path of this program. It prefers the path by which the
// program was called, since a package manager keeps its link and removes each old version.
func Program() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil && isSameFile(called, path) {
		path = called
	}
	if strings.Contains(path, string(filepath.Separator)+"go-build") {
		return "", errors.New("go run deletes its program afterwards, so a service cannot use it; install statefuld first, as with go install")
	}
	return filepath.Abs(path)
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
