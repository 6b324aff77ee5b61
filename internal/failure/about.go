package failure

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/wire"
)

// modelWords skips a word after a slash, which is part of a path that was not found.
var modelWords = regexp.MustCompile(`(?i)(^|[^/\w])(model|deployment)`)

// AboutModel reports whether an upstream's refusal speaks of the model.
func (f *Upstream) AboutModel() bool {
	return f.Param == "model" || modelWords.MatchString(f.Code+" "+f.OwnWords())
}

// AboutKey reports whether the status is 401. [Upstream.RefusesKey] also goes by the words.
func (f *Upstream) AboutKey() bool { return f.effectiveStatus() == http.StatusUnauthorized }

// Forbidden reports whether the key lacks a permission.
func (f *Upstream) Forbidden() bool {
	return f.Kind == Refused && f.effectiveStatus() == http.StatusForbidden
}

// AboutRequest reports whether the upstream said no to the request itself, so
// that the same request would fail again with any key and at any time.
func (f *Upstream) AboutRequest() bool {
	return (f.Kind == Refused || f.Kind == Overflow) && !f.AboutKey()
}

// AboutField reports whether the upstream refused the request and named this field.
func (f *Upstream) AboutField(name string) bool {
	return f.AboutRequest() && (f.Param == name || strings.Contains(f.Message, name))
}

// Limited reports whether the caller has met a limit, whether or not it will pass.
func (f *Upstream) Limited() bool { return f.Kind == RateLimited || f.Kind == QuotaSpent }

// NoRoute reports whether the upstream says that there is no such route. An
// unknown model is a 404 too, but then the route exists.
func (f *Upstream) NoRoute() bool {
	return f.Status == http.StatusMethodNotAllowed || f.Status == http.StatusNotImplemented || f.Status == http.StatusNotFound && !f.AboutModel()
}

// NoAPI reports whether the URL leads to no API: there is no such route, or a
// web page or a redirect came in its place.
func (f *Upstream) NoAPI() bool { return f.NoRoute() || f.Hint == wire.HintBaseURL }
