package ws

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAPanicInCreateLeavesTheLaneUsable(t *testing.T) {
	failures := make(chan error, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Serve(w, r, Options{Create: func(context.Context, Request) error { panic("a bug") }, Failed: func(err error) { failures <- err }})
	}))
	t.Cleanup(server.Close)
	c := testkit.NewClient(t, server.URL, "key")
	for range 2 {
		if turn := c.Ask(`"input":"go"`); turn.Code() != "server_error" || len(failures) != 1 || (<-failures).Error() != "panic: a bug" {
			t.Fatal(turn)
		}
	}
}
