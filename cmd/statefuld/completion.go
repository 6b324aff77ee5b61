package main

import (
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// completeArgument is how a shell asks for completions. The library would answer whenever
// COMP_LINE is set, and then a server that inherited that variable would not start.
const completeArgument = "__complete"

// completionScripts has the script for each shell. Each puts the line up to the cursor in COMP_LINE,
// and offers the shell's own file names if we offer nothing. The library's scripts are not used,
// because they offer no files, serve only the login shell, and break if our path has a space.
var completionScripts = map[string]string{
	"bash": `_statefuld() {
  COMPREPLY=($(COMP_LINE=${COMP_LINE:0:COMP_POINT} statefuld ` + completeArgument + `))
}
complete -o default -F _statefuld statefuld
`,
	"zsh": `_statefuld() {
  local -a offers=($(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" statefuld ` + completeArgument + `))
  compset -P '--*='
  compadd -a offers || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _statefuld statefuld
`,
	"fish": `function __statefuld_offers
    set -lx COMP_LINE (commandline -cp | string join ' ')
    set -l flag (commandline -ct | string match -r -- '^--[^=]+=')
    set -l offers (statefuld ` + completeArgument + `)
    set -q offers[1]; or set offers (__fish_complete_path (commandline -ct | string replace -r -- '^--[^=]+=' ''))
    string join \n -- "$flag"$offers
end
complete -c statefuld -f -a '(__statefuld_offers)'
`,
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Help is the part of --help that says what to do with the script.
func (completionCmd) Help() string {
	return `Add the line for your shell to its start-up file:

    eval "$(statefuld completion bash)"    # ~/.bashrc
    eval "$(statefuld completion zsh)"     # ~/.zshrc
    statefuld completion fish | source     # ~/.config/fish/config.fish`
}

// Run prints the shell's script.
func (c completionCmd) Run(con console) error {
	_, err := io.WriteString(con.out, completionScripts[c.Shell])
	return err
}

// printCompletions prints the words that can end COMP_LINE, one to a line. They come
// from the definitions of the commands and flags, never from a value that was set.
func printCompletions(parser *kong.Kong) error {
	if strings.Contains(os.Getenv("COMP_LINE"), " -- ") {
		return nil // What follows -- is not ours: the codex command passes it on.
	}
	commands, err := kongplete.Command(parser)
	if err != nil {
		return err
	}
	commands.Sub["help"] = complete.Command{Args: commands.Sub}
	completer := complete.New(parser.Model.Name, commands)
	completer.Out = parser.Stdout
	completer.Complete()
	return nil
}
