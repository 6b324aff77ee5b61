package httpapi

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/ws"
)

// everyone stands for all tenants, where one can be asked for.
const everyone = ""

// visibleTenant returns whose usage and turns a caller may see: its own, or everyone's.
func (s *Server) visibleTenant(who caller) string {
	if s.gate.servesOnlyThisMachine() || s.team.IsAdmin(who.keyName) {
		return everyone
	}
	return who.tenant
}

// admitReader is the gate of /status and /usage, which people open in a browser.
// They change nothing, so a link to them from another site may be followed.
func (s *Server) admitReader(c echo.Context) (caller, error) {
	r := c.Request()
	c.Response().Header().Set("Cache-Control", "no-store")
	if !isFollowedLink(r) {
		if err := ws.CheckOrigin(r); err != nil {
			return caller{}, err
		}
	}
	secret := secretOf(r.Header)
	if _, password, isBasic := r.BasicAuth(); isBasic {
		secret = strings.TrimSpace(password)
	}
	who, err := s.gate.identify(r, secret, isBrowserWithoutKey(r))
	if err == nil && s.gate.anyKey && isBrowserWithoutKey(r) {
		// It could be let in, but would see nobody's rows: a browser sends a key only when asked.
		err = logged(wire.Errorf(http.StatusUnauthorized, "invalid_api_key", "Give your API key as the password. The user name is ignored."))
	}
	if err != nil && wire.AsError(err).Status == http.StatusUnauthorized {
		c.Response().Header().Set("WWW-Authenticate", `Basic realm="statefuld: the password is your API key", charset="UTF-8"`)
	}
	return who, err
}

// isFollowedLink reports whether the reply becomes a whole tab, which the site that led there cannot read.
func isFollowedLink(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func isBrowserWithoutKey(r *http.Request) bool {
	return r.Header.Get("Authorization") == "" && strings.Contains(r.Header.Get("Accept"), "text/html")
}
