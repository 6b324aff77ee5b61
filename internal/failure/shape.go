package failure

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// layers are an error and the objects that it came wrapped in, innermost first.
// Vendors spread the facts over them: xAI has the code beside a bare string.
type layers []rawjson.Value

// maxLayers is more than any gateway has been seen to wrap an error in.
const maxLayers = 8

// errorPaths are the places in which an object may hold an error. The first
// one that tells of a failure is followed.
var errorPaths = [][]string{
	{"response", "error"},                   // the Responses API
	{"error"},                               // nearly everyone
	{"Error"},                               // Tencent
	{"x_groq", "error"},                     // Groq, for a stream that it stopped early
	{"response", "status_details", "error"}, // the Realtime API, and servers modelled on it
	{"errors"},                              // Cloudflare
	{"detail"},                              // FastAPI
}

// messageNames and codeNames are what vendors call those two members.
var (
	messageNames = []string{"message", "msg", "error_msg", "error_message", "errorMessage", "status_msg", "Message", "error_description", "detail"}
	codeNames    = []string{"code", "error_code", "errorCode", "Code", "status_code"}
)

// unwrap digs the error out of what vendors wrap it in.
func unwrap(body rawjson.Value) layers {
	var found layers
	for next := body; next != nil && len(found) < maxLayers; next = innerError(next) {
		found = append(found, next)
	}
	slices.Reverse(found)
	return found
}

// innerError returns the next layer, or nil if outer is the error itself.
func innerError(outer rawjson.Value) rawjson.Value {
	if outer.Kind() == '[' { // Gemini, and the lists of FastAPI and Cloudflare
		return outer.First()
	}
	for _, path := range errorPaths {
		inner := outer.Get(path...)
		// In {"error":"Bad Request","message":"…"} the string is only a title.
		isTitle := inner.Kind() == '"' && firstText(outer, messageNames) != ""
		if InField(inner) && !isTitle {
			return inner
		}
	}
	if status := outer.Get("base_resp"); isFailureCode(status.Get("status_code")) { // MiniMax
		return status
	}
	if choice := outer.Get("choices").First(); InField(choice.Get("error")) { // OpenRouter
		return choice
	}
	// An error object of a shape that we do not know is still nearer to the cause.
	if inner := outer.Get("error"); inner.Kind() == '{' && len(inner.Object()) > 0 && firstText(outer, messageNames) == "" {
		return inner
	}
	return nil
}

// firstText returns the first of the named members that is a string or a number.
func firstText(object rawjson.Value, names []string) string {
	for _, name := range names {
		if text := scalar(object.Get(name)); text != "" {
			return text
		}
	}
	return ""
}

// get returns the innermost value at a path, or nil.
func (l layers) get(path ...string) rawjson.Value {
	for _, layer := range l {
		if value := layer.Get(path...); !value.Blank() {
			return value
		}
	}
	return nil
}

func (l layers) code() string {
	for _, layer := range l {
		if code := firstText(layer, codeNames); code != "" {
			return code
		}
	}
	return ""
}

func (l layers) message() string {
	object := l[0]
	message := cmp.Or(object.Str(), firstText(object, messageNames))
	// A shape that we do not know still has its words. A response or a chunk has
	// the model's words instead, and those must not be taken for the reason.
	isAnswer := object.Get("response").Or(object.Get("output")).Or(object.Get("choices")).Or(object.Get("delta")) != nil
	if message == "" && !object.Blank() && !isAnswer {
		return string(object.OneLine())
	}
	if where := object.Get("loc"); !where.Blank() { // FastAPI
		message += " at " + string(where.OneLine())
	}
	if provider := object.Get("metadata", "raw"); !provider.Blank() { // OpenRouter
		message += ": " + cmp.Or(provider.Str(), string(provider.OneLine()))
	}
	return message
}

// labelPaths lead to the names that a vendor gives to its error.
var labelPaths = [][]string{
	{"code"}, {"type"}, {"error_code"}, {"error_type"}, {"error"},
	{"status"},                 // Gemini
	{"details", "error_code"},  // Anthropic
	{"metadata", "error_type"}, // OpenRouter
	{"metadata", "reason"},     // OpenRouter
}

// labels returns all the names that the error goes by, a line for each.
func (l layers) labels() string {
	var labels []string
	for _, layer := range l {
		for _, path := range labelPaths {
			if label := layer.Get(path...).Str(); label != "" {
				labels = append(labels, withoutQuotations(label))
			}
		}
	}
	return strings.Join(labels, "\n")
}

// statusOfLabel has the status that a code or a type goes with over HTTP.
var statusOfLabel = map[string]int{
	"invalid_request_error": http.StatusBadRequest, // OpenAI, Anthropic
	"invalid_request":       http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"bad_request":           http.StatusBadRequest,
	"badrequesterror":       http.StatusBadRequest, // vLLM
	"invalid_argument":      http.StatusBadRequest, // Gemini
	"invalidparameter":      http.StatusBadRequest, // DashScope
	"invalid_api_key":       http.StatusUnauthorized,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"model_not_found":       http.StatusNotFound,
	"request_too_large":     http.StatusRequestEntityTooLarge,
}

// impliedStatus returns the status that the error's own code or type stands
// for, or 0. Inside a stream there is no other.
func (l layers) impliedStatus() int {
	for _, name := range []string{"code", "status_code", "http_code", "status", "type"} {
		value := l.get(name)
		if status := cmp.Or(errorStatus(value), statusOfLabel[strings.ToLower(value.Str())]); status != 0 {
			return status
		}
		if blamesRequest(value.Str()) {
			return http.StatusBadRequest
		}
	}
	return 0
}

// quotaIDs returns the names of the quotas that Gemini says were passed.
func (l layers) quotaIDs() string {
	var ids []string
	for detail := range l.get("details").Elements() {
		for violation := range detail.Get("violations").Elements() {
			ids = append(ids, violation.Get("quotaId").Str())
		}
	}
	return strings.Join(ids, " ")
}

// paths returns the places in the request that Anthropic says are at fault.
func (l layers) paths() (paths []string) {
	const maxPaths, maxLength = 1000, 100
	for element := range l.get("details", "paths").Elements() {
		if path := element.Str(); path != "" && len(path) <= maxLength && len(paths) < maxPaths {
			paths = append(paths, path)
		}
	}
	return paths
}
