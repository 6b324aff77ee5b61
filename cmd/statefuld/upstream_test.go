package main

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestSetFieldIsNameEqualsJSON(t *testing.T) {
	got, err := parseSetFields([]string{"a=1", ` b = {"c":"d=e","f":2} `, "a=3"})
	if err != nil || string(got) != `{"a":3,"b":{"c":"d=e","f":2}}` {
		t.Errorf("got %s, %v", got, err)
	}
	for setting, words := range map[string]string{"a": "NAME=JSON", "a=text": "needs its quotes", "a=": "not JSON", "=1": "cannot set", "model=1": "cannot set", "store=true": "cannot set"} {
		if _, err := parseSetFields([]string{setting}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestAMistakeInTheRoutesNamesItsFlag(t *testing.T) {
	const url, link = "http://127.0.0.1:1", "websocket"
	for flag, given := range map[string]sourceFlags{
		"--upstream":   {Upstream: "ftp://127.0.0.1"},
		"--profile":    {Upstream: url, Profile: "other"},
		"--adapt":      {Upstream: url, Adapt: []string{"other"}},
		"--pass-field": {Upstream: url, UpstreamAPI: link, PassField: []string{"a"}},
		"--drop-field": {Upstream: url, UpstreamAPI: link, DropField: []string{"a"}},
		"--set-field":  {Upstream: url, UpstreamAPI: link, SetField: []string{"a=1"}},
	} {
		if _, err := (&serveCmd{sourceFlags: given}).flagsAsConfig(); err == nil || !strings.HasPrefix(err.Error(), flag+": ") {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestUsageOutlastsARestartWithoutAConfigFile(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--upstream", testkit.NewUpstream(t).URL, "--store", filepath.Join(t.TempDir(), "store"))
	s.client("sk-one").Do("POST", "/v1/responses", `{"model":"counted","input":"go"}`)
	s.Signal(syscall.SIGTERM)
	s.Wait()
	s.Start()
	if usage := s.client("sk-one").Do("GET", "/usage", "").Body; !strings.Contains(string(usage), "counted") {
		t.Errorf("got %s", usage)
	}
}
