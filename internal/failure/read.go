package failure

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Read classifies an upstream's failure, in any vendor's shape, and keeps its
// words. status is the HTTP status, or 0 for a failure inside a stream.
func Read(status int, body []byte) *Upstream { return read(status, nil, body) }

// read also takes the reply's headers, which may be nil. They count before those of an error frame.
func read(status int, header http.Header, body []byte) *Upstream {
	f := &Upstream{Status: status}
	var found layers
	var frameHeader http.Header
	if raw := rawjson.Value(bytes.TrimSpace(body)); rawjson.Valid(raw) {
		found = unwrap(raw)
		// An error frame on a WebSocket says what the status would be over HTTP.
		f.Status = cmp.Or(status, errorStatus(raw.Get("status")))
		f.Code, f.Param, f.Message = found.code(), found.get("param").Str(), found.message()
		f.Paths, f.detailCode = found.paths(), found.get("details", "error_code").Str()
		f.RequestID, frameHeader = raw.Get("request_id").Str(), wire.HeaderOfFrame(raw)
	} else {
		f.Message = withoutMarkup(string(body))
	}
	f.Message = cmp.Or(f.Message, strings.TrimSpace("The upstream failed and gave no reason. "+http.StatusText(f.Status)))
	// A statefuld on the way changes the code for Codex, but keeps the words.
	if f.Code == wire.CodeLoop || strings.HasPrefix(f.Message, wire.LoopMessage) {
		return &Upstream{
			Kind: Loop, Status: f.Status, Code: wire.CodeLoop, Message: wire.LoopMessage, Hint: wire.HintLoop,
			isOurWording: true, mayBeEcho: f.Code != wire.CodeLoop && MayQuoteAt(status),
		}
	}
	f.impliedStatus = found.impliedStatus()

	words := f.OwnWords()
	f.Delay, f.ResetsAt = cmp.Or(HeaderDelay(header), HeaderDelay(frameHeader), found.delay(words)), found.resetsAt(time.Now())
	f.Outlook = cmp.Or(outlookIn(header), outlookIn(frameHeader))
	if kind, isOurs := ownCodes[f.Code]; isOurs && status == 0 {
		f.Kind, f.isOurWording = kind, true
		if kind == TooLarge {
			f.Hint = wire.HintSizeLimit
		}
		return f
	}
	labels := found.labels()
	e := evidence{
		status: f.effectiveStatus(), inStream: status == 0, code: f.Code,
		names: namesAmong(labels), words: labels + "\n" + words, quotaIDs: found.quotaIDs(),
	}
	f.Kind = classify(e)
	f.mayBeEcho = e.mayBeEcho(f.Kind)
	if f.Kind == QuotaSpent && f.isRenewedSoon(e) {
		f.Kind, f.Outlook = RateLimited, MayPass
	}
	return f
}

// ownCodes are the codes by which the statefuld on the far side of a link reports
// the failures that it has noticed itself.
var ownCodes = map[string]Kind{
	wire.CodeCut:         Cut,
	wire.CodeTooLarge:    TooLarge,
	wire.CodeUnreachable: Unreachable,
	wire.CodeTimeout:     Silent,
}

var markup = regexp.MustCompile(`(?is)<(script|style)\b.*?</(script|style)>|<[/!?]?[a-z-][^>]*>`)

// withoutMarkup returns the text of a proxy's error page, on one line.
func withoutMarkup(page string) string {
	return strings.Join(strings.Fields(markup.ReplaceAllString(page, " ")), " ")
}

// errorStatus returns the value if it is an HTTP status of failure, or else 0.
func errorStatus(value rawjson.Value) int {
	if n := value.Count(); n >= http.StatusBadRequest && n < 600 {
		return n
	}
	return 0
}

// scalar returns the text of a string or a number.
func scalar(value rawjson.Value) string {
	if value.Kind() == '0' {
		return string(value)
	}
	return value.Str()
}

// number returns a number that may be written as a string, or 0.
func number(value rawjson.Value) float64 {
	n, err := strconv.ParseFloat(scalar(value), 64)
	if err != nil {
		return 0
	}
	return n
}
