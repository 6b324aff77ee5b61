package wire

import "slices"

// ownWords marks an argument of a message as statefuld's own, and not the client's.
type ownWords string

// contentFreeCodes are those whose messages repeat nothing of a request but an id or the name of a field.
var contentFreeCodes = []string{CodeParentNotFound, "missing_required_parameter", "invalid_body"}

// IsContentFree reports whether the message of one of statefuld's own errors is sure
// to hold none of a request's content, so that it may be logged and shown.
func IsContentFree(e *Error) bool {
	return e.isContentFree || slices.Contains(contentFreeCodes, e.Code)
}

// areContentFree reports whether the arguments of a message are only numbers and our own words.
func areContentFree(args []any) bool {
	for _, arg := range args {
		switch arg.(type) {
		case int, int64, float64, ownWords:
		default:
			return false
		}
	}
	return true
}
