package httpapi

import (
	"errors"
	"net/http"
	"strings"
	"time"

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

// A keyWanted ends a request that is to be answered with the sign-in form.
type keyWanted struct{ hint string }

func (keyWanted) Error() string { return "the browser must sign in" }

// forReaders is [Server.admitted] for /status and /usage, which people open in a browser.
func (s *Server) forReaders(handle handler) echo.HandlerFunc {
	admitted := s.admitted(s.admitReader, handle)
	return func(c echo.Context) error {
		err := admitted(c)
		if wanted, ok := errors.AsType[keyWanted](err); ok {
			return askForKey(c, http.StatusUnauthorized, wanted.hint)
		}
		return err
	}
}

// admitReader is the gate of /status and /usage. They change nothing, so a link to them from
// another site may be followed. A bearer key counts first, then the cookie, then a Basic password.
func (s *Server) admitReader(c echo.Context) (caller, error) {
	r := c.Request()
	c.Response().Header().Set("Cache-Control", "no-store")
	if !isFollowedLink(r) {
		if err := ws.CheckOrigin(r); err != nil {
			return caller{}, err
		}
	}
	hasForm := (isPage(c) || c.QueryParam("format") == "csv") && !hasBearerKey(r) && !s.gate.servesOnlyThisMachine()
	if cookie, err := r.Cookie(cookieName(c)); hasForm && err == nil {
		return s.admitTicket(cookie.Value)
	}
	who, err := s.identifyReader(r)
	switch {
	case !isUnauthorized(err):
		return who, err
	case hasForm && isBrowserWithoutKey(r):
		return caller{}, keyWanted{}
	case hasForm && isBrowser(r):
		return caller{}, keyWanted{hintWrongKey}
	}
	c.Response().Header().Set("WWW-Authenticate", `Basic realm="statefuld: the password is your API key", charset="UTF-8"`)
	return caller{}, err
}

func (s *Server) admitTicket(ticket string) (caller, error) {
	if ticket == signedOut {
		return caller{}, keyWanted{}
	}
	if who, isGood := s.gate.holderOf(ticket, time.Now()); isGood {
		return who, nil
	}
	return caller{}, keyWanted{hintEnded}
}

// identifyReader finds who has the key in a request's header, which may be a Basic password.
func (s *Server) identifyReader(r *http.Request) (caller, error) {
	secret := secretOf(r.Header)
	if _, password, isBasic := r.BasicAuth(); isBasic {
		secret = strings.TrimSpace(password)
	}
	who, err := s.gate.identify(r, secret, isBrowserWithoutKey(r))
	if err == nil && s.gate.anyKey && isBrowserWithoutKey(r) {
		// It could be let in, but would see nobody's rows: a browser sends a key only when asked.
		err = logged(wire.Errorf(http.StatusUnauthorized, "invalid_api_key", "Give your API key as the password. The user name is ignored."))
	}
	return who, err
}

// isFollowedLink reports whether the reply becomes a whole tab, which the site that led there cannot read.
func isFollowedLink(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func isPage(c echo.Context) bool { return strings.HasSuffix(c.Path(), "/status") }

func hasBearerKey(r *http.Request) bool {
	_, _, isBasic := r.BasicAuth()
	return !isBasic && r.Header.Get("Authorization") != ""
}

func isBrowser(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func isBrowserWithoutKey(r *http.Request) bool {
	return isBrowser(r) && r.Header.Get("Authorization") == ""
}
