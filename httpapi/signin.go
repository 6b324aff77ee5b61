package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/statefuld/statefuld/internal/status"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/ws"
)

const (
	// signedOut takes a ticket's place. With no cookie at all, a Basic password that
	// the browser remembers would sign it in again at once.
	signedOut = "out"

	maxSignInForm  = 16 << 10
	signInPatience = 10 * time.Second

	hintWrongKey = "This server does not know that key. Check that you pasted all of it, without the name before it, or ask whoever runs the server for a new one."
	hintNoKey    = "Give your key to sign in."
	hintEnded    = "Your sign-in has ended, or its key was revoked. Sign in again."
	hintOrigin   = "The form did not come from this server's own page. Sign in here. If this happens again, the proxy in front of statefuld must pass on the Host header."
)

// signInOrOut takes the page's two forms. All that it ever changes is the browser's cookie.
func (s *Server) signInOrOut(c echo.Context) error {
	r := c.Request()
	// The form names the host that the browser saw. A proxy may have moved that to a header, which no form can set.
	if ws.CheckOrigin(&http.Request{Header: r.Header, URL: r.URL, Host: cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host)}) != nil {
		return askForKey(c, http.StatusForbidden, hintOrigin)
	}
	// Anyone may send this body, so it is small and must come soon. Middleware may hide the deadline.
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(signInPatience))
	r.Body = http.MaxBytesReader(c.Response(), r.Body, maxSignInForm)
	if r.ParseForm() != nil {
		return askForKey(c, http.StatusBadRequest, hintWrongKey)
	}
	if r.PostForm.Get("sign") == signedOut {
		return giveTicket(c, signedOut)
	}
	secret := strings.TrimSpace(r.PostForm.Get("key"))
	if secret == "" {
		return askForKey(c, http.StatusUnauthorized, hintNoKey)
	}
	r.Header = r.Header.Clone()
	r.Header.Set("Authorization", "Bearer") // The log then calls a wrong key unknown, and not missing.
	if _, err := s.gate.identify(r, secret, false); isUnauthorized(err) {
		return askForKey(c, http.StatusUnauthorized, hintWrongKey)
	} else if err != nil {
		return err
	}
	return giveTicket(c, s.gate.ticketFor(secret, time.Now()))
}

// giveTicket sets the cookie, and sends the browser to the page. The cookie names no path,
// so the browser takes the page's folder, which it alone knows behind a proxy.
func giveTicket(c echo.Context, ticket string) error {
	r := c.Request()
	c.SetCookie(&http.Cookie{ //nolint:gosec // Secure is set wherever the browser has TLS.
		Name: cookieName(c), Value: ticket, MaxAge: int(ticketLife.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // so that a link from another site finds the reader signed in
		Secure:   c.Scheme() == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
	c.Response().Header().Set("Cache-Control", "no-store")
	return c.Redirect(http.StatusSeeOther, pageURL(c))
}

// cookieName keeps the sign-ins at /status and /v1/status apart. A browser sends the
// first one's cookie to both, but a reply from the second could not replace it.
func cookieName(c echo.Context) string {
	if strings.HasPrefix(c.Path(), "/v1/") {
		return "statefuld_status_v1"
	}
	return "statefuld_status"
}

// pageURL leads from the page or its CSV to the page, and keeps the page's period.
func pageURL(c echo.Context) string {
	url := siblingURL(c.Request(), "status")
	if query := c.QueryString(); query != "" && isPage(c) {
		url += "?" + query
	}
	return url
}

// askForKey answers with the form.
func askForKey(c echo.Context, code int, hint string) error {
	html, err := status.SignInPage{URL: pageURL(c), Hint: hint}.Render(c.Response().Header())
	if err != nil {
		return err
	}
	if code == http.StatusUnauthorized { // To ask for Basic would put the browser's own dialog over the form.
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="statefuld"`)
	}
	return c.HTMLBlob(code, html)
}

// signInOf is what the page tells of its reader.
func (s *Server) signInOf(r *request) status.SignIn {
	if s.gate.servesOnlyThisMachine() {
		return status.SignIn{}
	}
	in := status.SignIn{Name: status.KeyLabel(r.caller.tenant, r.caller.keyName)}
	if !hasBearerKey(r.Request()) {
		in.URL = pageURL(r)
	}
	return in
}

func isUnauthorized(err error) bool {
	return err != nil && wire.AsError(err).Status == http.StatusUnauthorized
}
