package failure

import (
	"net/http"
	"regexp"
	"strings"
)

var (
	// Some vendors answer an unknown model with a 400.
	unknownModel = anyOf(`model_not_found|^1211 `, `(unknown|invalid|no such|not a valid)[ _]model\b`, `\bmodel\b[^.]{0,60}(not (found|exist)|n't exist)`)

	// lacksAbility is how a router says, with a 404, that no back end can take the request.
	lacksAbility = anyOf(`(that|which) (can )?(supports?|handles?)`)

	templateWords = anyOf(`jinja|template|raise_exception|must alternate`)

	// quotedName is a name or a value, and not a sentence, in quotation marks.
	quotedName = regexp.MustCompile("[\"'`]([\\w.\\[\\]-]{1,64})\\\\?[\"'`]")
	// incidental is what differs between two refusals of one fault: positions, counts and request ids.
	incidental = regexp.MustCompile(`[\w-]*\d[\w-]*`)
)

// IsAboutForm reports whether the upstream refused the way in which the request is
// written, so that the same request may pass in another form.
func (f *Upstream) IsAboutForm() bool {
	if f.Kind != Refused || !isRefusalStatus(f.Status) {
		return false
	}
	return !f.RefusesKey() && !unknownModel.MatchString(f.Code+" "+f.OwnWords())
}

// IsTemplateRefusal reports whether a server error is a chat template's refusal
// of the request, which will come again for as long as the request is the same.
func (f *Upstream) IsTemplateRefusal() bool {
	return f.MayBeAboutForm() && templateWords.MatchString(f.OwnWords())
}

// MayBeAboutForm also holds for the failures that only sometimes are. A chat
// template that refuses a request raises an exception, which comes as a 500.
func (f *Upstream) MayBeAboutForm() bool {
	return f.IsAboutForm() || f.Kind == Broken && f.Status == http.StatusInternalServerError ||
		f.Kind == Refused && f.Status == http.StatusNotFound && lacksAbility.MatchString(f.OwnWords())
}

// Complaint returns all that may show which part of a request was refused: the codes,
// the parameter, the upstream's own words, the first names that it quotes, and its paths.
// Later names are likely to be from an echo of the whole request.
func (f *Upstream) Complaint() string {
	const maxNames = 12
	words := []string{f.Code, f.Param, f.OwnWords()}
	for _, match := range quotedName.FindAllStringSubmatch(f.Message, maxNames) {
		words = append(words, match[1])
	}
	if f.detailCode != "" {
		words = append(words, f.detailCode)
	}
	return strings.Join(append(words, f.Paths...), " ")
}

// SaysTheSameAs reports whether two failures make the same complaint.
func (f *Upstream) SaysTheSameAs(other *Upstream) bool {
	return f.Code == other.Code && incidental.ReplaceAllString(f.Complaint(), "") == incidental.ReplaceAllString(other.Complaint(), "")
}
