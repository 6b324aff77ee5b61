package main

import (
	"slices"
	"testing"

	"github.com/statefuld/statefuld/httpapi"
)

func TestJoinedKeyFilesKeepTheirTenants(t *testing.T) {
	want := []httpapi.Key{{Name: "ann", Secret: "sk-1"}, {Name: "bob", Secret: "sk-2"}}
	got, err := parseKeyFile("\uFEFFann:sk-1\r\n\uFEFF# another file\r\n\uFEFF\r\n\uFEFF bob:sk-2\uFEFF")
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
