package main

import (
	"io"
	"regexp"
	"slices"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/statefuld/statefuld/internal/testkit"
)

// codeInHelp matches the flags, variables, URLs and paths in a help text, which Markdown would garble.
var codeInHelp = regexp.MustCompile(`--[a-z][a-z-]*|\$?[A-Z]+_[A-Z_]+|\S+://\S*[^\s.]|~/[\w./]*\w( Support)?`)

func meaningOf(t *testing.T, value *kong.Value) string {
	if value.Help == "" {
		t.Errorf("%s has no help", value.Name)
	}
	return codeInHelp.ReplaceAllString(value.Help+" "+value.Tag.Get("more"), "`$0`")
}

func flagRow(t *testing.T, flag *kong.Flag) []string {
	name, variable := "--"+flag.Name, testkit.Code(flag.Envs...)
	if !flag.IsBool() && flag.PlaceHolder != "" {
		name += " " + flag.PlaceHolder
	}
	if variable != "" && flag.IsSlice() && flag.Tag.Sep == ',' {
		variable += ", a list"
	}
	return []string{testkit.Code(name), variable, testkit.Code(flag.Default), meaningOf(t, flag.Value)}
}

func TestReferencePage(t *testing.T) {
	page := testkit.NewPage("Commands and flags")
	page.Text("`statefuld help COMMAND` prints a shorter form of each table.")
	page.Text("A flag on the command line replaces its variable, and does not add to it. A variable that is marked as a list takes several " +
		"values with commas, and any other holds one value. Prefer the variable for a key, since other users of a machine can read a " +
		"command line.")
	page.Text("A duration takes `ms`, `s`, `m`, `h` and `d`, as in `90s`, `1.5d` or `1d12h`. A size takes a unit such as `KiB`, `MB` or " +
		"`GiB`, and is in bytes without one.")
	model := newParser(&cli{}, console{io.Discard, io.Discard}).Model
	for _, command := range model.Leaves(true) {
		var rows [][]string
		for _, argument := range command.Positional {
			rows = append(rows, []string{testkit.Code(argument.Summary()), "", testkit.Code(argument.Default), meaningOf(t, argument)})
		}
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			if !slices.Contains(model.Flags, flag) {
				rows = append(rows, flagRow(t, flag))
			}
		}
		page.Text("## " + command.FullPath())
		page.Text(command.Help)
		if rows != nil {
			page.Table("Argument or flag", "Variable", "Default", "Meaning")
		}
		for _, row := range rows {
			page.Row(row...)
		}
	}
	page.Check(t, "flags.md")
}
