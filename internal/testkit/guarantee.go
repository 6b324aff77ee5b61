package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/wire"
)

// Check returns the first way in which a turn breaks the stream guarantee. It
// rebuilds each item from its events, as a client does, and compares. diverges
// allows a final text to contradict its deltas.
func (t Turn) Check(diverges bool) error {
	if len(t) == 1 && t.Status() == "error" {
		if t[0].Get("status").Kind() != '0' || t.Code() == "" {
			return fmt.Errorf("an error frame needs an integer status and a string code: %s", t[0])
		}
		return nil
	}
	if len(t) < 3 || t.Status() == "" || t.Status() == "error" {
		return fmt.Errorf("no whole response in %s", t)
	}
	c := checker{diverges: diverges, id: t.ID(), used: map[string]bool{}}
	for i, e := range t {
		name := e.Get("type").Str()
		var err error
		switch {
		case !json.Valid(e) || !utf8.Valid(e) || bytes.ContainsAny(e, "\r\n"):
			err = errors.New("not one line of JSON")
		case e.Get("sequence_number").Count() != i:
			err = errors.New("out of sequence")
		case (i == 0) != (name == "response.created") || (i == 1) != (name == "response.in_progress"):
			err = errors.New("created and in_progress come first, and once")
		case e.Get("response") != nil && e.Get("response", "id").Str() != c.id:
			err = errors.New("the response's id changed")
		case i == len(t)-1:
			err = c.terminal(t.Status(), e.Get("response"))
		case i > 1 && name != "keepalive" && !strings.HasPrefix(name, "response.steer."):
			err = c.event(strings.TrimPrefix(name, "response."), e)
		}
		if err != nil {
			return fmt.Errorf("event %d: %w: %.400s", i, err, e)
		}
	}
	return nil
}

type checker struct {
	diverges bool
	id       string
	used     map[string]bool // item ids and call ids
	done     []rawjson.Value
	open     rawjson.Value
	lists    map[string][]*streamed // "content", "summary", or "" for a call's input
}

type streamed struct {
	text               string
	textDone, partDone bool
}

var owners = map[string]struct{ item, list string }{
	"output_text": {wire.Message, "content"}, "refusal": {wire.Message, "content"},
	"reasoning_text": {wire.Reasoning, "content"}, "reasoning_summary_text": {wire.Reasoning, "summary"},
	"function_call_arguments": {wire.FunctionCall, ""}, "custom_tool_call_input": {wire.CustomCall, ""},
	"content_part": {"", "content"}, "reasoning_summary_part": {wire.Reasoning, "summary"},
}

func (c *checker) event(name string, e rawjson.Value) error {
	subject, phase, _ := strings.Cut(name, ".")
	owner, known := owners[subject]
	switch {
	case e.Get("output_index").Count() != len(c.done) || (c.open == nil) != (name == "output_item.added"):
		return errors.New("not about the one open item")
	case name == "output_item.added":
		return c.added(e.Get("item"))
	case name == "output_item.done":
		return c.finished(e.Get("item"))
	case e.Get("item_id").Str() != c.open.Get("id").Str():
		return errors.New("another item's id")
	case subject == c.open.Get("type").Str() || phase == "annotation.added": // a hosted item's progress
		return nil
	case subject == "shell_call_command" && c.open.Get("type").Str() == wire.ShellCall,
		subject == "mcp_call_arguments" && c.open.Get("type").Str() == "mcp_call":
		return nil
	case !known || owner.item != "" && owner.item != c.open.Get("type").Str():
		return errors.New("no event of this item")
	}
	return c.text(strings.HasSuffix(subject, "_part"), phase, owner.list, e)
}

func (c *checker) added(item rawjson.Value) error {
	for _, field := range []string{"id", "call_id"} {
		key := field + item.Get(field).Str()
		if c.used[key] && (field == "id" || isToolCall(item)) {
			return fmt.Errorf("its %s is used twice", field)
		}
		c.used[key] = field == "id" || isToolCall(item)
	}
	c.open, c.lists = item, map[string][]*streamed{"": {{}}}
	return c.compare(item)
}

func isToolCall(item rawjson.Value) bool {
	return item.Get("type").Str() == wire.FunctionCall || item.Get("type").Str() == wire.CustomCall
}

func (c *checker) text(isPart bool, phase, list string, e rawjson.Value) error {
	index := 0
	if list != "" {
		index = e.Get(list + "_index").Count()
	}
	if isPart && phase == "added" && index == len(c.lists[list]) && TextOf(rawjson.Array(e.Get("part"))) == "" {
		c.lists[list] = append(c.lists[list], &streamed{})
		return nil
	}
	if index < 0 || index >= len(c.lists[list]) {
		return errors.New("its part was not added, empty and in order")
	}
	s, whole := c.lists[list][index], e.Get("text").Or(e.Get("refusal")).Or(e.Get("arguments")).Or(e.Get("input")).Str()
	switch {
	case !isPart && phase == "delta" && !s.textDone:
		s.text += e.Get("delta").Str()
	case !isPart && phase == "done" && !s.textDone && (whole == s.text || c.diverges):
		s.text, s.textDone = whole, true
	case isPart && phase == "done" && s.textDone && !s.partDone && TextOf(rawjson.Array(e.Get("part"))) == s.text:
		s.partDone = true
	default:
		return fmt.Errorf("out of order, or not the text so far, %.200q", s.text)
	}
	return nil
}

// compare checks that an item has its required fields, and the texts that were streamed.
func (c *checker) compare(item rawjson.Value) error {
	kind := item.Get("type").Str()
	if isToolCall(item) {
		input, s := item.Get(map[string]string{wire.FunctionCall: "arguments", wire.CustomCall: "input"}[kind]), c.lists[""][0]
		if item.Get("call_id").Str() == "" || item.Get("name").Str() == "" || input.Kind() != '"' || input.Str() != s.text || s.text != "" && !s.textDone {
			return fmt.Errorf("a call needs a call_id, a name and the input %.200q", s.text)
		}
	}
	for _, list := range map[string][]string{wire.Message: {"content"}, wire.Reasoning: {"content", "summary"}}[kind] {
		parts := slices.DeleteFunc(slices.Collect(item.Get(list).Elements()), func(part rawjson.Value) bool {
			return !slices.Contains([]string{"output_text", "refusal", "reasoning_text", "summary_text"}, part.Get("type").Str())
		})
		if item.Get(list).Kind() != '[' || !slices.EqualFunc(parts, c.lists[list], func(part rawjson.Value, s *streamed) bool {
			return s.partDone && TextOf(rawjson.Array(part)) == s.text
		}) {
			return fmt.Errorf("its %s is not what was streamed", list)
		}
	}
	if item.Get("id").Str() == "" || kind == wire.Message && item.Get("role").Str() != "assistant" {
		return errors.New("no id, or no role")
	}
	return nil
}

func (c *checker) finished(item rawjson.Value) error {
	for _, field := range []string{"id", "type", "call_id", "name"} {
		if (field == "id" || field == "type" || isToolCall(item)) && !bytes.Equal(item.Get(field), c.open.Get(field)) {
			return fmt.Errorf("its %s changed", field)
		}
	}
	c.open, c.done = nil, append(c.done, item)
	return c.compare(item)
}

func (c *checker) terminal(status string, response rawjson.Value) error {
	output := slices.Collect(response.Get("output").Elements())
	same := func(a, b rawjson.Value) bool {
		return bytes.Equal(a.Get("id"), b.Get("id")) && (isOpaque(a) || slices.Equal(Transcript(rawjson.Array(a)), Transcript(rawjson.Array(b))))
	}
	interrupted := response.Get("incomplete_details", "reason").Str() == "interrupted"
	switch _, regular := wire.ReadUsage(response.Get("usage")); {
	case response.Get("status").Str() != status && response.Get("status").Str() != wire.Cancelled:
		return errors.New("its status is not its name")
	case c.open != nil && (status == wire.Completed || status == wire.Incomplete && !interrupted && !isToolCall(c.open)):
		return errors.New("an item is still open")
	case status != wire.Failed && !slices.EqualFunc(output, c.done, same):
		return errors.New("its output is not the items that were streamed")
	case !regular:
		return errors.New("its usage lacks a count")
	}
	return nil
}

func isOpaque(item rawjson.Value) bool {
	kind := item.Get("type").Str()
	return kind != wire.Message && kind != wire.Reasoning && !isToolCall(item)
}
