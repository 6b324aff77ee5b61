package delta_test

import (
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/testkit"
)

var outOfTokens = delta.Ending{Reason: "length"}

// A move is one thing that an API does to a step.
type move = func(*delta.Step)

var (
	endsText    move = (*delta.Step).EndText
	endsThought move = (*delta.Step).EndThought
)

func sealed(s *delta.Step)    { s.SealWith(plainSeal{}) }
func stops(s *delta.Step)     { s.Finish(stopped) }
func runsOut(s *delta.Step)   { s.Finish(outOfTokens) }
func makesCall(s *delta.Step) { s.OpenCall("c", "f").Close() }

func saying(text string, tokens ...string) move {
	return func(s *delta.Step) { s.Say([]byte(text), logprobsOf(tokens...)) }
}

func thinking(text string) move { return func(s *delta.Step) { s.Think([]byte(text)) } }
func refusing(text string) move { return func(s *delta.Step) { s.Refuse([]byte(text)) } }
func citing(url string) move    { return func(s *delta.Step) { s.Cite(citationOf(url)) } }

func citationOf(url string) rawjson.Value {
	return rawjson.Object{rawjson.Text("type", "url_citation"), rawjson.Text("url", url)}.Raw()
}

func inTurn(moves ...move) move {
	return func(s *delta.Step) {
		for _, m := range moves {
			m(s)
		}
	}
}

// turnOf writes a step, lets it stop if it has not ended, and returns all the events.
func turnOf(write move) (turn testkit.Turn) {
	w := delta.NewWriter(delta.Options{})
	step := w.Step(delta.StepOptions{})
	inTurn(write, stops)(step)
	w.End(step.Result().Outcome)
	turn.Add(w.Terminal(time.Time{})...)
	return turn
}

// shownSoFar returns the deltas that the client has had from a step that has not ended.
func shownSoFar(o delta.StepOptions, write move) string {
	w := delta.NewWriter(delta.Options{})
	write(w.Step(o))
	var text strings.Builder
	for _, event := range w.Flush() {
		text.WriteString(rawjson.Value(event).Get("delta").Str())
	}
	return text.String()
}

func TestRunningTextIsCutIntoItems(t *testing.T) {
	for name, c := range map[string]struct {
		write move
		want  string
	}{
		"pieces of a kind share an item":     {inTurn(sealed, thinking("a"), thinking("b"), saying("c"), saying("d")), "[ab]¦cd"},
		"the answer ends a thought":          {inTurn(sealed, thinking("a"), saying("Hi"), thinking("b")), "[a]¦Hi¦[b]"},
		"an ended text is not added to":      {inTurn(sealed, saying("one"), endsText, saying("two")), "one¦two"},
		"an ended thought leaves it open":    {inTurn(sealed, saying("one"), endsThought, saying("two")), "onetwo"},
		"empty pieces end nothing":           {inTurn(sealed, saying("a"), refusing(""), thinking(""), saying("b")), "ab"},
		"tags over several pieces":           {inTurn(sealed, saying("<think>a"), saying("b"), saying("c</think>Hi")), "[abc]¦Hi"},
		"a thought starts a new message":     {inTurn(sealed, saying("one"), thinking("a"), saying("<think>a</think>two")), "one¦[a]¦two"},
		"a late copy of a thought does not":  {inTurn(sealed, saying("<think>a</think>Hi"), thinking("a"), saying(" there")), "[a]¦Hi there"},
		"tags around the field's thought":    {inTurn(sealed, saying("<think>"), thinking("a"), saying("a</think>Hi")), "[a]¦Hi"},
		"a closing tag after the field's":    {inTurn(sealed, saying("\n"), thinking("a"), saying("</think> Hi")), "[a]¦ Hi"},
		"tags after much white space":        {inTurn(sealed, saying(strings.Repeat("\n", 256)+"<think>a</think>Hi")), "[a]¦Hi"},
		"without a sealer, an end ends tags": {inTurn(saying("<think>a"), endsText, saying("Hi")), "[a]¦Hi"},
	} {
		if got, _ := played(t, nil, inTurn(c.write, stops)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEndThoughtShowsWhatWaitedAsHalfATag(t *testing.T) {
	for text, want := range map[string]string{"<th": "<th", "<think>a</": "a</"} {
		if got := shownSoFar(delta.StepOptions{}, inTurn(saying(text), endsThought)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestCitationsGoToTheNearestTextWithWords(t *testing.T) {
	for name, c := range map[string]struct {
		write move
		want  string
	}{
		"before the first word":  {inTurn(citing("u"), saying("one")), "one(u)"},
		"one for each message":   {inTurn(saying("one"), citing("u"), endsText, saying("two"), citing("v")), "one(u) two(v)"},
		"after the last message": {inTurn(saying("one"), endsText, citing("u")), "one(u)"},
		"at a limit":             {inTurn(saying("one"), citing("u"), runsOut), "one(u)"},
		"past a refusal":         {inTurn(saying("one"), endsText, citing("u"), refusing("no"), saying("two")), "one() () two(u)"},
		"with no answer":         {inTurn(citing("u"), refusing("no")), "()"},
	} {
		if got := notesOf(turnOf(c.write), "annotations", "url"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhatAStepKeepsCountsOnceTowardsTheBound(t *testing.T) {
	half := strings.Repeat("x", 6000)
	for name, c := range map[string]struct {
		write move
		fails bool
	}{
		"a thought":               {thinking(half), false},
		"a thought's second copy": {inTurn(thinking("a"), saying("<think>a"), saying("b"), thinking(strings.Repeat(" ", 12_000))), true},
		"a call's id and name":    {func(s *delta.Step) { s.OpenCall(half, half) }, true},
		"citations that wait":     {inTurn(citing(half), citing(half)), true},
		"logprobs without words":  {inTurn(saying("a"), saying("", half), saying("b")), true},
	} {
		step := delta.NewWriter(delta.Options{MaxOutput: 10_000}).Step(delta.StepOptions{})
		if inTurn(sealed, c.write)(step); step.Done() != c.fails {
			t.Errorf("%s: got the failure %v", name, step.Result().Failure)
		}
	}
}

func TestWithoutAReasonAnAnswerNeedsSomeOutput(t *testing.T) {
	for text, want := range map[string]string{"Hi": "completed", "": "failed"} {
		turn := turnOf(inTurn(saying(text), func(s *delta.Step) { s.Finish(delta.Ending{}) }))
		if turn.Status() != want {
			t.Errorf("%q: got %s, want %s", text, turn.Status(), want)
		}
	}
}
