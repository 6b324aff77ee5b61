package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/statefuld/statefuld/internal/rawjson"
)

const (
	callTimeout = 5 * time.Minute
	maxOutput   = 60 << 10
)

// An outcome is how a call ended. It has an output or an error, as JSON for an mcp_call.
type outcome struct{ output, err rawjson.Value }

// call runs a tool. wasSent is false if the server cannot have seen the call.
func (c *connection) call(ctx context.Context, name, arguments string) (_ outcome, wasSent bool) {
	if !rawjson.IsObject([]byte(arguments)) {
		return refusal("The arguments are not a JSON object, so the tool was not called."), false
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var result *sdk.CallToolResult
	f := c.use(ctx, func(ctx context.Context, session *sdk.ClientSession) (err error) {
		wasSent = ctx.Err() == nil
		result, err = session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		return err
	})
	switch {
	case f != nil && f.kind == httpError && wasSent:
		f.message += ". The tool may have run all the same."
		fallthrough
	case f != nil:
		return outcome{err: f.object()}, wasSent
	case result.NeedsInput():
		return refusal("The tool asks its user for more input, which cannot be given here."), true
	}
	text := c.clean(textOf(result), maxOutput)
	if !result.IsError {
		return outcome{output: rawjson.Quote(text)}, true
	}
	content := rawjson.Array(rawjson.Object{rawjson.Text("type", "text"), rawjson.Text("text", text)}.Raw())
	return outcome{err: rawjson.Object{rawjson.Text("type", executionError), rawjson.Field("content", content)}.Raw()}, true
}

// refusal is the outcome of a call that statefuld itself cannot make.
func refusal(message string) outcome {
	return outcome{err: (&failure{kind: protocolError, code: jsonrpc.CodeInvalidParams, message: message}).object()}
}

// textOf returns a result as text, which is all that an mcp_call can hold. It names what it leaves out.
func textOf(result *sdk.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts, hasText = append(parts, content.Text), hasText || content.Text != ""
		case *sdk.ImageContent:
			parts = append(parts, leftOut(content.MIMEType, content.Data))
		case *sdk.AudioContent:
			parts = append(parts, leftOut(content.MIMEType, content.Data))
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", content.Name, content.URI, content.Description)))
		case *sdk.EmbeddedResource:
			if r := content.Resource; r != nil && r.Blob != nil {
				parts = append(parts, r.URI+" "+leftOut(r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, r.URI+"\n"+r.Text)
			}
		}
	}
	// A server often says the same in both forms, and the model need not read it twice.
	if result.StructuredContent != nil && (!hasText || !json.Valid([]byte(parts[0]))) {
		if structured, err := json.Marshal(result.StructuredContent); err == nil && !wraps(result.StructuredContent, parts) {
			parts = append(parts, string(structured))
		}
	}
	return strings.Join(parts, "\n")
}

// wraps reports whether structured content is only the result's text under some name, as Python's servers send it.
func wraps(structured any, parts []string) bool {
	object, _ := structured.(map[string]any)
	for _, value := range object {
		text, isText := value.(string)
		return isText && len(object) == 1 && len(parts) == 1 && text == parts[0]
	}
	return false
}

func leftOut(mimeType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s are left out, because only text can be shown.]", len(data), cmp.Or(mimeType, "data"))
}

// clean returns a server's text without the credentials, and cut at a limit.
func (s *server) clean(text string, limit int) string {
	if len(text) <= limit {
		return s.secrets.Scrub(text)
	}
	return s.secrets.Scrub(strings.ToValidUTF8(text[:limit], "")+"…") + fmt.Sprintf("\n[This is cut after %d of %d bytes.]", limit, len(text))
}
