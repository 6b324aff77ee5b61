package tools

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// MCPFunction returns the [Function.Name] for a tool of an MCP server.
func MCPFunction(serverLabel, name string) string {
	// The label "a__b" with the tool "c" must not read like the label "a" with the tool "b__c".
	if strings.Contains(serverLabel+"_", "__") {
		return fmt.Sprintf("%s_%.4x__%s", serverLabel, sha256.Sum256([]byte(serverLabel)), name)
	}
	return serverLabel + "__" + name
}

// needsOpenAI reports whether a tool names an MCP server that only OpenAI can reach. No host runs such a tool.
func needsOpenAI(tool rawjson.Value) bool {
	return !tool.Get("connector_id").Blank() || !tool.Get("tunnel_id").Blank()
}

// An Exchange is a call of a hosted tool's function, with what the model reads as its output.
type Exchange struct {
	Name      string // as in [Function]
	Arguments string
	Output    string
}

// ReadMCPCall returns an mcp_call item as the model reads it.
func ReadMCPCall(item rawjson.Value) Exchange {
	if fault := item.Get("error"); !fault.Blank() {
		return mcpExchange(item, "The call failed: "+describeMCPError(fault))
	}
	if status := item.Get("status").Str(); status != "" && status != wire.Completed && item.Get("output").Blank() {
		return mcpExchange(item, "The call was stopped before it gave a result. It may have had an effect.")
	}
	if item.Get("output") == nil { // OpenAI's Agents SDK for JavaScript leaves it out of the history that it sends.
		return mcpExchange(item, "The call was made, but its output is no longer available.")
	}
	return mcpExchange(item, cmp.Or(item.Get("output").Str(), "The call gave no output."))
}

// ReadMCPRefusal returns what the model reads for the answer to an approval request, or "" if that approves.
func ReadMCPRefusal(answer rawjson.Value) string {
	if answer.Get("approve").Kind() == 't' {
		return ""
	}
	return strings.TrimSpace("The user did not approve the call, so it was not made. " + answer.Get("reason").Str())
}

func mcpExchange(item rawjson.Value, output string) Exchange {
	return Exchange{MCPFunction(item.Get("server_label").Str(), item.Get("name").Str()), item.Get("arguments").Str(), output}
}

// describeMCPError reads an error in any of its forms: a text, an object with a message, or one with the tool's content.
func describeMCPError(fault rawjson.Value) string {
	var texts []string
	for part := range fault.Get("content").Elements() {
		texts = append(texts, cmp.Or(part.Get("text").Str(), string(part)))
	}
	return cmp.Or(fault.Str(), fault.Get("message").Str(), fault.Get("content").Str(), strings.Join(texts, "\n"), string(fault))
}
