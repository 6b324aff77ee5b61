package endpoint

import (
	"errors"
	"regexp"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/lower"
)

var (
	aboutField   = regexp.MustCompile(`(?i)unknown|unsupported|unrecogni[sz]ed|unexpected|extra (inputs|fields)|not (supported|allowed|permitted)`)
	aboutDialect = regexp.MustCompile(aboutField.String() + `|deserializ|validation|namespace|custom|tool|\b(role|type|item|input|field|param)`)
)

// WithHint names the setting to try, where the error of a call looks like a
// mismatch between statefuld and its upstream. noRoute is the hint for an
// upstream that lacks the API's route.
func WithHint(err error, request *lower.Encoded, noRoute wire.Hint) error {
	f, ok := errors.AsType[*failure.Upstream](err)
	if !ok {
		return err
	}
	badForm := f.IsAboutForm()
	switch {
	case f.NoRoute():
		return f.With(noRoute)
	case badForm && request.Native && aboutDialect.MatchString(f.Complaint()):
		return f.With(wire.HintProfile)
	case badForm && aboutField.MatchString(f.Complaint()):
		return f.With(wire.HintDropField)
	}
	return f
}
