package rawjson

import "bytes"

// An Envelope is the bytes around one string in a JSON value. A model's stream repeats
// one event hundreds of times with only that string changed, and an event that fits
// the envelope need not be checked or parsed again. The zero value fits nothing.
type Envelope struct {
	around []byte // what comes before the string, and then what comes after it
	at     int    // where the string goes
}

// maxEnvelope keeps the copy of an envelope cheaper than the parsing that it saves.
const maxEnvelope = 1 << 10

// Learn takes the envelope of a string that is a slice of a valid value. For anything else it forgets the old one.
func (e *Envelope) Learn(whole, text Value) {
	e.Forget()
	if text.Kind() != '"' || len(whole)-len(text) > maxEnvelope {
		return
	}
	if at := whole.OffsetOf(text); at >= 0 {
		e.around, e.at = append(append(e.around, whole[:at]...), whole[at+len(text):]...), at
	}
}

// Forget makes the envelope fit nothing.
func (e *Envelope) Forget() { e.around = e.around[:0] }

// Open returns the string in data, if data is valid JSON that differs from the learned value in that string alone. Otherwise it returns nil.
func (e *Envelope) Open(data []byte) Value {
	before, after := e.around[:min(e.at, len(e.around))], e.around[min(e.at, len(e.around)):]
	if len(e.around) == 0 || len(data) < len(e.around)+len(`""`) || !bytes.HasPrefix(data, before) || !bytes.HasSuffix(data, after) {
		return nil
	}
	end := len(data) - len(after)
	if text := data[e.at:end:end]; isString(text) {
		return text
	}
	return nil
}

// isString reports whether two bytes or more are one JSON string. Most have no escapes, and need no decoder.
func isString(b []byte) bool {
	if b[0] != '"' || b[len(b)-1] != '"' {
		return false
	}
	for _, c := range b[1 : len(b)-1] {
		if c < ' ' || c == '"' || c == '\\' {
			return Valid(b)
		}
	}
	return true
}
