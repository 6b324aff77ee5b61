package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

type helpCmd struct {
	Command []string `arg:"" optional:"" help:"The command to explain."`
}

// Run prints what --help does.
func (c *helpCmd) Run(parsed *kong.Context) error {
	topic, err := kong.Trace(parsed.Kong, c.Command)
	if err != nil || topic.Error != nil {
		return fmt.Errorf("there is no command %q; statefuld help lists them", strings.Join(c.Command, " "))
	}
	return topic.PrintUsage(false)
}
