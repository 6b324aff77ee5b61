package main

import (
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// version is set by GoReleaser and the Dockerfile, with -ldflags "-X main.version=…".
var version string

// buildVersion returns the stamped version, or else the one that Go recorded. Go records the
// module's version for go install …@version, and the tag or the commit for a build from a clone,
// with +dirty if the tree was changed. When it knows neither, it records "(devel)".
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

type versionCmd struct{}

// Run prints what --version does.
func (versionCmd) Run(con console, parsed *kong.Context) error {
	_, err := fmt.Fprintln(con.out, parsed.Model.Vars()["version"])
	return err
}
