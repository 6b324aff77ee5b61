package upstream

import (
	"net/http"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

// A Misfit is an answer that breaks a schema or lacks a required call, where the provider could
// not be asked to see to that. The client has been sent none of what is wrong.
type Misfit struct {
	Param  string // the field of the request that the answer goes against
	Reason string // a sentence, for the client and the model
	Wrote  []byte // the text or the arguments
}

func (m *Misfit) Error() string { return m.Unwrap().Error() }

// Unwrap returns the client's error. The answer has been paid for, so its status is one that no SDK retries.
func (m *Misfit) Unwrap() error {
	return wire.Errorf(http.StatusUnprocessableEntity, wire.CodeMisfit, "The model did not keep to %s, which this upstream does not enforce. %s", m.Param, m.Reason).On(m.Param)
}

// settleFarMisfit keeps a misfit from the far side of a link final. Its message has the words of a
// schema and of a model, which may read like a rate limit or an overload.
func settleFarMisfit(err error) {
	if f := upstreamFailure(err); f != nil && f.Relayed && f.Code == wire.CodeMisfit {
		f.Kind, f.Status, f.Delay, f.Outlook = failure.Refused, http.StatusUnprocessableEntity, 0, failure.WillLast
	}
}

// withholding says what of the answer must wait for its end.
func (c *call) withholding() delta.Withholding {
	level := c.demanded.withholding()
	if c.provider.kind.RevokesStrictCalls && len(c.encoded.Offered().Strict()) > 0 {
		return max(level, delta.WithholdCalls)
	}
	return level
}

// release sends what was withheld from a step that is done, if that meets the demands.
func (c *call) release(step *delta.Step, out Output) error {
	var withheld delta.Withheld
	var result delta.StepResult
	if err := out.Write(func(*delta.Writer) { withheld, result = step.Withheld(), step.Result() }); err != nil || result.Failure != nil {
		return err
	}
	v := c.demanded.judge(withheld, result.Outcome) // This may take a while, so the Writer is left free for keepalives.
	if v.misfit != nil {
		return v.misfit
	}
	return out.Write(func(*delta.Writer) {
		if v.dropsCalls {
			step.DropCalls()
		}
		if v.text != nil {
			step.Reword(v.text)
		}
		step.Release()
	})
}
