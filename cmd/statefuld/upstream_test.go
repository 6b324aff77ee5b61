package main

import (
	"strings"
	"testing"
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
