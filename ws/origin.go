package ws

import (
	"net/http"

	"github.com/statefuld/statefuld/internal/wire"
)

// CheckOrigin returns an error if a browser sent the request for another site's page, which could
// otherwise use whatever its visitor can reach. It is for a server's other routes. [Serve] calls it by itself.
func CheckOrigin(r *http.Request) error {
	// The check trusts a GET, but an upgrade is one, and so is reading a response.
	if new(http.CrossOriginProtection).Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return wire.Errorf(http.StatusForbidden, "cross_site_request", "statefuld does not take requests from another site's page.")
	}
	return nil
}

// checkHandshake returns the reason to refuse an upgrade, if there is one.
func (o *Options) checkHandshake(w http.ResponseWriter, r *http.Request) error {
	if err := CheckOrigin(r); err != nil && !o.AllowAnyOrigin {
		return err
	}
	return checkSocket(w)
}
