package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/statefuld/statefuld/internal/testkit"
)

// A conversation is shared by all users. The soak's mutex guards what changes.
type conversation struct {
	id      string
	created interval
	history
	listed []listedItem // by the latest listing, and so possible to delete
}

type listedItem struct{ id, name string }

func (c *conversation) itemsPath() string { return "/conversations/" + c.id + "/items" }

// itemName names a line of a transcript. An answer is named after its input, which is known beforehand.
func itemName(line string) string {
	if _, input, isAnswer := strings.Cut(line, answerTo); isAnswer {
		return answerName(input)
	}
	return strings.TrimPrefix(line, "user: ")
}

func answerName(input string) string { return "answer:" + input }

func (u *user) useConversation() {
	c := u.chooseConversation()
	switch n := u.random.IntN(100); {
	case c == nil:
		u.createConversation()
	case n < 25:
		u.askInConversation(c)
	case n < 32:
		u.runInConversation(c)
	case n < 57:
		u.addItems(c)
	case n < 72:
		u.deleteItem(c)
	default:
		u.list(c)
	}
}

// chooseConversation picks one of the latest few, so that users collide. It returns nil when a new one is due.
func (u *user) chooseConversation() *conversation {
	const inUse, mostAdditions = 3, 30
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.conversations) < inUse {
		return nil
	}
	c := u.conversations[len(u.conversations)-1-u.random.IntN(inUse)]
	if len(c.additions) >= mostAdditions {
		return nil
	}
	return c
}

func (u *user) createConversation() {
	start := u.now()
	reply := u.call(http.MethodPost, "/conversations", "{}")
	c := &conversation{id: reply.Body.Get("id").Str(), created: u.since(start)}
	if u.succeeded(c, reply) {
		u.locked(func() { u.conversations = append(u.conversations, c) })
	}
}

// wasLost reports whether a status says that a conversation is gone, and a crash or an upgrade explains it.
func (u *user) wasLost(c *conversation, status int) bool {
	return status == http.StatusNotFound && (u.mayBeLost(c.created, u.now()) || u.mayMissMigrated())
}

func (u *user) succeeded(c *conversation, reply testkit.HTTPReply) bool {
	if reply.Status != http.StatusOK && !u.callFailed(reply) && !u.wasLost(c, reply.Status) {
		u.t.Errorf("%s: %d %s", c.id, reply.Status, reply.Body)
	}
	return reply.Status == http.StatusOK
}

func (u *user) beginAddition(c *conversation, items ...string) *addition {
	a := &addition{interval: interval{u.now(), never}, items: items}
	u.locked(func() { c.additions = append(c.additions, a) })
	return a
}

// beginTurn notes that a turn will add its input and answer, and that the upstream will read the conversation.
func (u *user) beginTurn(c *conversation, input string) *addition {
	a := u.beginAddition(c, input, answerName(input))
	u.locked(func() { u.turns[input] = conversationTurn{c, a.start} })
	return a
}

type conversationTurn struct {
	conversation *conversation
	start        moment
}

// noteContext records what the upstream read before the input of a conversation's turn.
func (s *soak) noteContext(input string, lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn := s.turns[input]
	v := view{interval: s.since(turn.start)}
	for _, line := range lines {
		v.items = append(v.items, itemName(line))
	}
	turn.conversation.views = append(turn.conversation.views, v)
}

func (u *user) askInConversation(c *conversation) {
	input := inConversation + "/" + u.uniqueText()
	a := u.beginTurn(c, input)
	turn := u.client.Ask(`"conversation":%q,"input":%q`, c.id, input)
	if u.turnFailed(turn) || u.wasLost(c, turn.Last().Get("status").Count()) {
		return
	}
	if turn.Error() != nil && u.mayBeLost(c.created, u.now()) {
		return // the conversation was lost during the turn
	}
	a.end = u.now()
	u.count("acknowledged: turns in conversations")
	u.noteTurn(&response{id: turn.ID(), stored: true, made: a.interval}, input, turn)
}

func (u *user) addItems(c *conversation) {
	var names, items []string
	for range 1 + u.random.IntN(2) {
		name := u.uniqueText()
		names, items = append(names, name), append(items, testkit.User(name))
	}
	a := u.beginAddition(c, names...)
	if u.succeeded(c, u.call(http.MethodPost, c.itemsPath(), fmt.Sprintf(`{"items":[%s]}`, strings.Join(items, ",")))) {
		a.end = u.now()
		u.count("acknowledged: additions")
	}
}

// deleteItem deletes an item that was listed, and that may since have been deleted.
func (u *user) deleteItem(c *conversation) {
	var listed []listedItem
	u.locked(func() { listed = c.listed })
	if len(listed) == 0 {
		return
	}
	item := listed[u.random.IntN(len(listed))]
	d := &deletion{interval{u.now(), never}, item.name}
	u.locked(func() { c.deletions = append(c.deletions, d) })
	reply := u.call(http.MethodDelete, c.itemsPath()+"/"+url.PathEscape(item.id), "")
	if reply.Status != http.StatusNotFound && u.succeeded(c, reply) {
		d.end = u.now()
		u.count("acknowledged: item deletions")
	}
}

// list pages through a conversation, and reports whether the replica answered.
func (u *user) list(c *conversation) bool {
	var listed []listedItem
	v := view{interval: interval{start: u.now()}}
	for after, more := "", true; more; {
		reply := u.call(http.MethodGet, c.itemsPath()+"?order=asc&limit=20&after="+url.QueryEscape(after), "")
		v.end = u.now()
		if after != "" && u.mayBeLost(v.interval, v.end) {
			return false // its pages may be from before and after a crash
		}
		if !u.succeeded(c, reply) {
			return reply.Status == http.StatusNotFound
		}
		for item := range reply.Body.Get("data").Elements() {
			name := itemName(testkit.TextOf(item.Get("content")))
			listed, v.items = append(listed, listedItem{item.Get("id").Str(), name}), append(v.items, name)
		}
		after, more = reply.Body.Get("last_id").Str(), reply.Body.Get("has_more").Kind() == 't'
	}
	if u.upgradedBefore < 2 && u.mayBeLost(v.interval, never) {
		listed = nil // An old release made an id from a position, which passes to the next item if the store forgets this one.
	}
	u.locked(func() { c.listed, c.views = listed, append(c.views, v) })
	u.count("checked: listings")
	return true
}
