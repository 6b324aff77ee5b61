package doctor

import "github.com/statefuld/statefuld/internal/baseurl"

// An api is one that an endpoint may speak. Doctor calls the Responses API
// itself, and reaches the others through statefuld's translation.
type api struct {
	name      string // as --upstream-api takes it
	title     string
	keyHeader string // the header that carries the key
}

var (
	responsesAPI = api{name: "responses", title: "Responses", keyHeader: "Authorization"}
	messagesAPI  = api{name: "messages", title: "Anthropic's Messages API", keyHeader: "X-Api-Key"}
	chatAPI      = api{name: "chat", title: "Chat Completions", keyHeader: "Authorization"}

	// translatedAPIs are in order of preference. Messages is first, because Chat
	// Completions has no place for signed thinking or for cache markers.
	translatedAPIs = [...]api{messagesAPI, chatAPI}
)

func (a api) isTranslated() bool { return a != responsesAPI }

// namedAPI returns the translated API whose route a URL ends in, or nil.
func namedAPI(url string) *api {
	for _, a := range translatedAPIs {
		if a.name == baseurl.NamedAPI(url) {
			return &a
		}
	}
	return nil
}
