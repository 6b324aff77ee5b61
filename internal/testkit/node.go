package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NodeSDKs returns the path of Node, and the folder from which a script can import the JavaScript SDKs.
func NodeSDKs(t testing.TB) (node, dir string) {
	t.Helper()
	dir = Path(t, "testdata", "sdks")
	node, _ = exec.LookPath("node") // without it, the next command fails
	version, _ := exec.CommandContext(t.Context(), node, "--version").Output()
	var major int
	_, versionErr := fmt.Sscanf(string(version), "v%d.", &major)
	_, packagesErr := os.Stat(filepath.Join(dir, "node_modules"))
	if versionErr != nil || major < 22 || packagesErr != nil {
		Missing(t, "Node 22 or later, and `npm ci` in testdata/sdks")
	}
	// The go command cannot see what Node reads. Listing the folder makes an edited script void a cached result.
	_, err := os.ReadDir(dir)
	Must(t, err)
	return node, dir
}
