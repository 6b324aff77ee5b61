package ws

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAnotherSitesPageIsRefused(t *testing.T) {
	other := func(*testkit.Client) string { return "https://page.example" }
	for name, c := range map[string]struct {
		origin func(*testkit.Client) string
		isOpen bool
		want   int
	}{
		"another site": {other, false, http.StatusForbidden},
		"allowed":      {other, true, http.StatusSwitchingProtocols},
		"its own site": {func(c *testkit.Client) string { return c.URL }, false, http.StatusSwitchingProtocols},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, Options{Create: echo, AllowAnyOrigin: c.isOpen})
			client.Header.Set("Origin", c.origin(client))
			if status := client.Dial(); status != c.want {
				t.Errorf("got %d", status)
			}
		})
	}
}
