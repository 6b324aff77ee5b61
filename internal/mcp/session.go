// Package mcp runs the mcp tool: it lists the tools of remote MCP servers, and calls them for the model.
package mcp

import _ "github.com/modelcontextprotocol/go-sdk/mcp" // the client of the protocol
