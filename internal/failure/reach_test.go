package failure

import (
	"testing"

	"github.com/statefuld/statefuld/internal/wire"
)

func TestWhichFailuresAreGeneral(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   bool
	}{
		{401, "No.", true},
		{402, "Insufficient Balance", true},
		{429, "You exceeded your current quota, please check your plan and billing details.", true},
		{429, `{"error":{"code":"1113","message":"不"}}`, true},
		{429, "The engine is overloaded", true},
		{503, "No.", true},
		{0, `{"error":{"type":"overloaded_error","message":"No."}}`, true},
		{0, `{"error":{"code":"insufficient_quota","message":"No."}}`, true},
		{508, wire.LoopMessage, true},

		{402, "This request requires more credits, or fewer max_tokens.", false},
		{402, "Insufficient credits: the estimated cost is $3", false},
		{402, "That is more than we allow", false},
		{429, "Daily limit of 100000: used 5, requested 200000", false},
		{400, "Unknown tool: insufficient balance", false},
		{400, "Unknown tool: invalid api key", false},
		{400, `{"error":{"code":"insufficient_quota","message":"Unknown tool: insufficient balance"}}`, false},
		{400, wire.LoopMessage, false},
		{404, "No file called overloaded", false},
		{403, "Flagged: out of credits", false},
		{500, "KeyError: overloaded", false},
		{0, `{"error":"Unknown tool: overloaded"}`, false},
	} {
		if got := Read(c.status, []byte(c.body)).IsGeneral(); got != c.want {
			t.Errorf("%d %s: got %v", c.status, c.body, got)
		}
	}
}

func TestABalanceTooSmallForOnePromptIsNotGeneral(t *testing.T) {
	for _, words := range []string{"Insufficient credits for a prompt of this size", "Insufficient balance: 90000 input tokens is more than is left"} {
		if Read(402, []byte(words)).IsGeneral() {
			t.Errorf("%q would rest the model for everyone", words)
		}
	}
}
