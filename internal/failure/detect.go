package failure

import (
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

var (
	// allIsWell is the whole of a code or a message that reports no failure.
	allIsWell = anyOf(`^\W*(0+|2\d\d|ok(ay)?|(request |operation )?succe(ss(ful)?|eded)|no[ _]?error|none|null|done|completed?|` +
		`ping|keep[ _-]?alive|heartbeat|processing|pending|queued|(请求|操作)?成功)\W*$`)

	// soundsLikeFailure tells a complaint from a note, in a member that may hold either.
	soundsLikeFailure = anyOf(
		`error|fail|exception|invalid|denied|forbidden|unauthori[sz]ed|refused|rejected|blocked|expired|crash`,
		`\bnot[ _](found|allowed|supported|authenticated|available|loaded|exist)|unsupported|unavailable|unable|cannot|could not|\bno such`,
		`\b(is|are|field) required|missing|bad[ _](request|gateway)|timed?[ _]?out|exceed|too[ _](many|long|large)`,
		`overload|rate[ _]?limited|limit reached|throttl|insufficient|(over|at) capacity|错误|失败`,
	)
)

// InField reports whether the value of an error field tells of one. Some
// servers fill the field with an empty value, or with "success", when all is well.
func InField(field rawjson.Value) bool {
	switch field.Kind() {
	case '"':
		return isComplaint(field.Str())
	case '[':
		first := field.First()
		return first.Kind() != '[' && InField(first)
	case '{':
		return isComplaint(firstText(field, messageNames)) || isComplaint(firstText(field, codeNames)) ||
			isComplaint(field.Get("type").Str()) || field.Get("error").Kind() == '{' && !field.Get("error", "message").Blank()
	}
	return false
}

func isComplaint(text string) bool {
	return strings.TrimSpace(text) != "" && !allIsWell.MatchString(text)
}

func isFailureCode(code rawjson.Value) bool {
	// MiniMax sends a zero in every chunk, so that case avoids the pattern.
	return code.Count() != 0 && isComplaint(scalar(code))
}

// InObject reports whether an object is an error, or carries one in a field of
// its vendor's. It is asked of every Chat chunk, so it reads the members once
// and does not look into the choices.
//
// A member that exists only for errors always counts. One that may as well hold
// a harmless note counts only in an object that is no answer.
func InObject(object rawjson.Value) bool {
	var note looseNote
	isAnswer := false
	for name, value := range object.Members() {
		if declaresFailure(name, value) {
			return true
		}
		switch string(name) {
		case "choices", "output":
			isAnswer = isAnswer || !value.Blank()
		case "code", "status_code", "statusCode":
			note.code = value
		case "message", "msg":
			note.message = value
		case "detail":
			note.detail = value
		case "status":
			note.status = value
		case "success":
			note.claimsSuccess = value.Kind() == 't'
		}
	}
	return !isAnswer && !note.isEmpty() && note.tellsOfFailure()
}

// declaresFailure reports whether one member is enough to show a failure.
func declaresFailure(name []byte, value rawjson.Value) bool {
	switch string(name) {
	case "error":
		return value.Kind() == 't' || InField(value)
	case "Error", "errors", "error_msg", "error_message", "errorMessage":
		return InField(value)
	case "error_code", "errorCode":
		return isFailureCode(value)
	case "object", "type":
		return string(value.Escaped()) == "error"
	case "success":
		return value.Kind() == 'f'
	case "x_groq", "response":
		return InField(value.Get("error"))
	case "base_resp":
		return isFailureCode(value.Get("status_code"))
	}
	return false
}

// A looseNote has the members that servers use both for errors and for remarks.
type looseNote struct {
	code, message, detail, status rawjson.Value
	claimsSuccess                 bool
}

func (n looseNote) tellsOfFailure() bool {
	code, message := scalar(n.code), n.message.Str()
	switch {
	case n.claimsSuccess || slices.ContainsFunc([]string{message, n.status.Str()}, allIsWell.MatchString):
		return false
	case errorStatus(n.status) != 0 || soundsLikeFailure.MatchString(n.status.Str()):
		return true
	case allIsWell.MatchString(code):
		return false
	case number(n.code) != 0 || code != "" && message != "":
		return true
	case n.detail.Kind() == '[' || n.detail.Kind() == '{':
		return InField(n.detail)
	}
	text := code + "\n" + message + "\n" + n.detail.Str()
	return soundsLikeFailure.MatchString(text) || classify(evidence{words: withoutQuotations(text)}) != Broken
}

func (n looseNote) isEmpty() bool { return n.code.Or(n.message).Or(n.detail).Or(n.status).Null() }
