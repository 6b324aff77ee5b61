package status

import (
	"cmp"
	"fmt"

	"al.essio.dev/pkg/shellescape"
)

// A Start tells a reader who has no usage yet how to make a first turn.
type Start struct {
	BaseURL   string
	DemoModel string // the scripted model's name, if it is the upstream
}

// Command makes a turn. The URL is quoted, because its host is whatever the request named.
func (s Start) Command() string {
	model := cmp.Or(s.DemoModel, "MODEL")
	return fmt.Sprintf(`curl %s \
  -H "Authorization: Bearer $KEY" \
  -H 'Content-Type: application/json' \
  -d %s`, shellescape.Quote(s.BaseURL+"/responses"), shellescape.Quote(fmt.Sprintf(`{"model": %q, "input": "Hello"}`, model)))
}
