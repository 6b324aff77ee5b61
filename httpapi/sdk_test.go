package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/conversations"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

func ask(text string) responses.ResponseNewParams {
	return responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(text)}}
}

func after(parent, text string) responses.ResponseNewParams {
	p := ask(text)
	p.PreviousResponseID = openai.String(parent)
	return p
}

func within(conversation, text string) responses.ResponseNewParams {
	p := ask(text)
	p.Conversation.OfString = openai.String(conversation)
	return p
}

func inBackground(p responses.ResponseNewParams) responses.ResponseNewParams {
	p.Background = openai.Bool(true)
	return p
}

func said(texts ...string) (items []responses.ResponseInputItemUnionParam) {
	for _, text := range texts {
		items = append(items, responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser))
	}
	return items
}

func TestSDKRetrieveListAndDelete(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, one, other, stranger := t.Context(), a.sdk("sk-one").Responses, b.sdk("sk-one").Responses, b.sdk("sk-two").Responses
		p := ask("one")
		p.Instructions, p.Metadata = openai.String("rules"), map[string]string{"k": "v"}
		root := got(one.New(ctx, p))(t)
		child := got(other.New(ctx, after(root.ID, "two")))(t)
		if again := got(other.Get(ctx, root.ID, responses.ResponseGetParams{}))(t); again.RawJSON() != root.RawJSON() || again.Metadata["k"] != "v" {
			t.Errorf("GET gave\n%s\nPOST gave\n%s", again.RawJSON(), root.RawJSON())
		}

		var listed []rawjson.Value
		pages := one.InputItems.ListAutoPaging(ctx, child.ID, responses.InputItemListParams{Limit: openai.Int(2), Order: "asc"})
		for pages.Next() {
			listed = append(listed, rawjson.Value(pages.Current().RawJSON()))
		}
		testkit.Must(t, pages.Err())
		a.up.WantContext(t, testkit.Transcript(rawjson.Array(listed...))...)
		refused(one.InputItems.List(ctx, child.ID, responses.InputItemListParams{After: openai.String("nothing")}))(t, 404, "after")

		refer := ask("")
		refer.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			responses.ResponseInputItemParamOfItemReference(listed[0].Get("id").Str()), responses.ResponseInputItemParamOfItemReference(child.Output[0].ID),
		}}
		got(one.New(ctx, refer))(t)
		a.up.WantContext(t, "user: one", "assistant: answer 2")
		refused(stranger.New(ctx, refer))(t, 404, "input[0].id")
		refused(stranger.Get(ctx, root.ID, responses.ResponseGetParams{}))(t, 404, "not_found")
		refused(0, stranger.Delete(ctx, root.ID))(t, 404, "not_found")

		testkit.Must(t, other.Delete(ctx, root.ID))
		refused(one.New(ctx, after(root.ID, "gone")))(t, 400, "previous_response_not_found")
		got(one.New(ctx, after(child.ID, "three")))(t)
		a.up.WantContext(t, "user: one", "assistant: answer 1", "user: two", "assistant: answer 2", "user: three")
	})
}

func TestSDKConversation(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, one, other := t.Context(), a.sdk("sk-one"), b.sdk("sk-one")
		id := got(one.Conversations.New(ctx, conversations.ConversationNewParams{Items: said("seed")}))(t).ID
		added := got(other.Conversations.Items.New(ctx, id, conversations.ItemNewParams{Items: said("drop", "keep")}))(t)
		got(one.Conversations.Items.Delete(ctx, id, added.FirstID))(t)
		refused(one.Conversations.Items.Get(ctx, id, added.FirstID, conversations.ItemGetParams{}))(t, 404, "not_found")
		if item := got(one.Conversations.Items.Get(ctx, id, added.LastID, conversations.ItemGetParams{}))(t); item.AsMessage().Content[0].Text != "keep" {
			t.Errorf("got %s", item.RawJSON())
		}

		resume := make(chan struct{})
		a.up.Then(testkit.Paused("slow answer", resume), testkit.Refuse(500, "oops"))
		slow := one.Responses.NewStreaming(ctx, within(id, "one"))
		refused(other.Responses.New(ctx, within(id, "too soon")))(t, 400, "conversation_locked")
		close(resume)
		read(t, slow, -1)
		refused(other.Responses.New(ctx, within(id, "fails")))(t, 500, "upstream_error")
		b.client().Must(`"conversation":{"id":%q},"input":"two"`, id)
		a.up.WantContext(t, "user: seed", "user: keep", "user: one", "assistant: slow answer", "user: two")

		got(one.Conversations.Update(ctx, id, conversations.ConversationUpdateParams{Metadata: map[string]string{"k": "v"}}))(t)
		page := got(one.Conversations.Items.List(ctx, id, conversations.ItemListParams{}))(t)
		if c := got(other.Conversations.Get(ctx, id))(t); !strings.Contains(c.RawJSON(), `{"k":"v"}`) || len(page.Data) != 6 || page.Data[0].Role != "assistant" {
			t.Errorf("%s has %s", c.RawJSON(), page.RawJSON())
		}
		refused(b.sdk("sk-two").Conversations.Get(ctx, id))(t, 404, "not_found")
		got(other.Conversations.Delete(ctx, id))(t)
		refused(one.Responses.New(ctx, within(id, "gone")))(t, 404, "conversation")
	})
}

// read takes up to limit events, or all if it is negative, and closes the stream.
func read(t *testing.T, stream *ssestream.Stream[responses.ResponseStreamEventUnion], limit int) (turn testkit.Turn) {
	t.Helper()
	defer stream.Close()
	for len(turn) != limit && stream.Next() {
		turn = append(turn, rawjson.Value(stream.Current().RawJSON()))
	}
	testkit.Must(t, stream.Err())
	return turn
}

func TestSDKBackgroundStreamResumesAnywhere(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, one, other, resume := t.Context(), a.sdk("sk-one").Responses, b.sdk("sk-one").Responses, make(chan struct{})
		from := func(id string, n int) *ssestream.Stream[responses.ResponseStreamEventUnion] {
			return other.GetStreaming(ctx, id, responses.ResponseGetParams{StartingAfter: openai.Int(int64(n))})
		}
		a.up.Then(testkit.Paused("one two three", resume))
		head := read(t, one.NewStreaming(ctx, inBackground(ask("go"))), 5)
		id := head[0].Get("response", "id").Str()
		refused(other.New(ctx, after(id, "too soon")))(t, 400, "previous_response_not_found")
		rest := from(id, 4)
		close(resume)
		whole := slices.Concat(head, read(t, rest, -1))
		if err := whole.Check(false); err != nil || whole.Text() != "one two three" {
			t.Fatalf("%v in %s", err, whole)
		}
		for n := range whole {
			if again := read(t, from(id, n), -1); again.String() != whole[n+1:].String() {
				t.Errorf("after %d: %s", n, again)
			}
		}
		got(other.New(ctx, after(id, "on")))(t)
		a.up.WantContext(t, "user: go", "assistant: one two three", "user: on")
	})
}

func TestSDKBackgroundEndings(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, one, other := t.Context(), a.sdk("sk-one").Responses, b.sdk("sk-one").Responses
		a.up.Then(testkit.Refuse(500, "it broke"))
		failed := got(one.New(ctx, inBackground(ask("go"))))(t)
		turn := read(t, other.GetStreaming(ctx, failed.ID, responses.ResponseGetParams{}), -1)
		if polled := got(other.Get(ctx, failed.ID, responses.ResponseGetParams{}))(t); failed.Status != "queued" || turn.Check(false) != nil || polled.Error.Message != "it broke" {
			t.Errorf("it was %s, and is %s after %s", failed.Status, polled.RawJSON(), turn)
		}

		a.up.Then(testkit.Paused("never ends", nil))
		id := got(one.New(ctx, inBackground(ask("go"))))(t).ID
		testkit.Eventually(t, "the upstream is called", func() bool { return a.up.Last().N == 2 })
		refused(b.sdk("sk-two").Responses.Cancel(ctx, id))(t, 404, "not_found")
		if first, again := got(other.Cancel(ctx, id))(t), got(one.Cancel(ctx, id))(t); first.Status != "cancelled" || again.RawJSON() != first.RawJSON() {
			t.Errorf("got %s, and then %s", first.RawJSON(), again.RawJSON())
		}
		testkit.Eventually(t, "the upstream call ends", func() bool { return a.up.Last().Context().Err() != nil })
		testkit.Must(t, read(t, other.GetStreaming(ctx, id, responses.ResponseGetParams{}), -1).Check(false))
		refused(one.Cancel(ctx, got(one.New(ctx, ask("in front")))(t).ID))(t, 400, "response_id")
	})
}

func TestSDKCompaction(t *testing.T) {
	eachStore(t, func(t *testing.T, a, b *rig) {
		ctx, api := t.Context(), b.sdk("sk-one").Responses
		p := responses.ResponseCompactParams{Model: "m", PreviousResponseID: openai.String(got(a.sdk("sk-one").Responses.New(ctx, ask("one")))(t).ID)}
		a.up.Then(testkit.Say(" "), testkit.Say(" "), testkit.Say("THE GIST"))
		refused(api.Compact(ctx, p))(t, 502, "compaction_failed")
		compacted := got(api.Compact(ctx, p))(t)
		refused(api.New(ctx, after(compacted.ID, "no parent")))(t, 400, "previous_response_not_found")

		elsewhere := newRig(t, config{})
		elsewhere.client().Must(`"input":%s`, rawjson.Value(compacted.RawJSON()).Get("output"))
		if lines := testkit.Transcript(elsewhere.up.Last().Body.Get("input")); len(lines) != 2 || lines[0] != "user: one" ||
			!strings.HasPrefix(lines[1], "user: ") || !strings.HasSuffix(lines[1], "THE GIST") || compacted.Usage.TotalTokens != 18 {
			t.Errorf("%s became %q", compacted.RawJSON(), lines)
		}

		turn := b.client().Must(`"input":[%s,{"type":"compaction_trigger"}],"tools":[{"type":"function","name":"f"}]`, testkit.User("one"))
		if got := fmt.Sprint(testkit.Transcript(rawjson.Array(turn.Items()...))); got != "[compaction]" || a.up.Last().Body.Get("tools") != nil {
			t.Errorf("a trigger gave %s, by %s", got, a.up.Last().Body)
		}
	})
}
