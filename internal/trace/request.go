package trace

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/statefuld/statefuld/internal/rawjson"
)

// Makeup says what a request's bytes were spent on. It covers the whole request, even if that was cut.
type Makeup struct {
	Size         int    `json:"bytes"`
	Instructions int    `json:"instructions_bytes"`
	Tools        int    `json:"tools_bytes"`
	ToolCount    int    `json:"tools"`
	Items        int    `json:"items_bytes"`
	ItemCount    int    `json:"items"`
	Largest      []Item `json:"largest,omitempty"`
}

// Item describes one of a request's largest items.
type Item struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Size  int    `json:"bytes"`
	Start string `json:"start,omitempty"` // of its longest text
}

// takeRequest takes a request of any API apart. They differ only in the names of their fields.
func (c *cleaner) takeRequest(call *Call) {
	if call.tap.Request == nil {
		return
	}
	body := make(rawjson.Value, call.tap.Request.Len())
	_, _ = io.ReadFull(call.tap.Request.Reader(), body) // It is in memory, and has that length.
	m := &Makeup{Size: len(body)}
	var pieces, items []piece
	for name, value := range body.Members() {
		switch string(name) {
		case "input", "messages":
			for _, item := range elementsOf(string(name), value) {
				if pieces = append(pieces, item); m.countItem(item.value) {
					items = append(items, item)
				}
			}
			continue
		case "instructions", "system":
			m.Instructions += len(value)
		case "tools":
			m.countTools(value)
		}
		pieces = append(pieces, piece{string(name), value})
	}
	m.Largest = c.largest(items)
	call.Makeup, call.Request = m, c.parts(call, "request", pieces)
}

func elementsOf(name string, list rawjson.Value) (elements []piece) {
	for element := range list.Elements() {
		elements = append(elements, piece{fmt.Sprintf("%s[%d]", name, len(elements)), element})
	}
	return elements
}

func (m *Makeup) countTools(list rawjson.Value) {
	m.Tools += len(list)
	for range list.Elements() {
		m.ToolCount++
	}
}

// countItem reports whether an element of the input is an item of the thread, and not instructions or tools in that form.
func (m *Makeup) countItem(item rawjson.Value) bool {
	switch role := item.Get("role").Str(); {
	case item.Get("type").Str() == "additional_tools":
		m.countTools(item.Get("tools"))
	case m.ItemCount == 0 && (role == "system" || role == "developer"):
		m.Instructions += len(item)
	default:
		m.Items += len(item)
		m.ItemCount++
		return true
	}
	return false
}

func (c *cleaner) largest(items []piece) (largest []Item) {
	const shown, searchedDepth = 3, 6
	slices.SortStableFunc(items, func(a, b piece) int { return cmp.Compare(len(b.value), len(a.value)) })
	for _, item := range items[:min(len(items), shown)] {
		text := c.line(longestText(item.value, searchedDepth).Str()) // It is cleaned first, so that the cut leaves no piece of a key.
		largest = append(largest, Item{
			Name: item.name, Kind: c.line(item.value.Get("role").Or(item.value.Get("type")).Str()), Size: len(item.value),
			Start: fmt.Sprintf("%.60s", strings.Join(strings.Fields(text), " ")),
		})
	}
	return largest
}

// longestText returns the longest string in a value, apart from those that only label it.
func longestText(value rawjson.Value, depth int) (longest rawjson.Value) {
	if value.Kind() == '"' {
		return value
	}
	if depth == 0 {
		return nil
	}
	inner := slices.Collect(value.Elements())
	for name, member := range value.Members() {
		if !slices.Contains([]string{"role", "type", "status", "id", "call_id", "tool_call_id", "tool_use_id", "encrypted_content"}, string(name)) {
			inner = append(inner, member)
		}
	}
	for _, v := range inner {
		if text := longestText(v, depth-1); len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}
