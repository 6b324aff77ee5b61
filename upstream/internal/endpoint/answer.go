package endpoint

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/repair"
)

// Repaired makes an Answer of a source of Responses events, whose Next is like [Events.Next].
func Repaired(events eventSource) Answer {
	return &repaired{batch: batch{source: events}}
}

type eventSource interface {
	Next() ([][]byte, error)
	Close()
}

// A batch is what an answer's Wait has got, for its Write.
type batch struct {
	source eventSource
	events [][]byte
	isLast bool
}

func (b *batch) Wait() (err error) {
	b.events, err = b.source.Next()
	if b.isLast = errors.Is(err, io.EOF); b.isLast {
		return nil
	}
	return err
}

func (b *batch) Close() { b.source.Close() }

func (b *batch) noteFraming(step *delta.Step) {
	if reply, isFramed := b.source.(*Events); isFramed {
		step.Note(reply.reader.Repairs)
	}
}

type repaired struct {
	batch
	repairer *delta.Repairer
}

func (a *repaired) Write(step *delta.Step) {
	if a.repairer == nil {
		a.repairer = delta.NewRepairer(step)
	}
	a.noteFraming(step)
	a.repairer.Push(a.events...)
	if a.isLast {
		a.repairer.End()
	}
	// A link is no such source. Its far side ends a stall, and sends only keepalives while it writes a summary.
	if reply, isDirect := a.source.(*Events); isDirect {
		reply.follow(step, false)
	}
}

// A Translator reads one stream of an API other than Responses, and writes it to a step.
type Translator interface {
	// Translate takes the data of one event, which is valid only during the call.
	Translate(data rawjson.Value)

	// Finished reports whether the upstream has said that its answer is over, so
	// that at most its usage is still to come.
	Finished() bool

	// End says that the stream has no more events, although the step is not done.
	End()
}

// A Pauser is a [Translator] whose API can show that the model may be silent for long, although a text is open.
type Pauser interface{ MayPause() bool }

// usageWait is how long a finished answer waits for its usage and its end.
const usageWait = 5 * time.Second

// Translated makes an Answer of a reply that needs a translator.
func Translated(reply *Events, newTranslator func(*delta.Step) Translator) Answer {
	return &translated{batch: batch{source: reply}, reply: reply, newTranslator: newTranslator}
}

type translated struct {
	batch
	reply         *Events
	newTranslator func(*delta.Step) Translator
	translator    Translator
}

func (a *translated) Wait() error {
	finished := a.translator != nil && a.translator.Finished()
	if finished {
		a.reply.exchange.patience.allowSilence(usageWait)
	}
	err := a.batch.Wait()
	// Once the upstream has said that the answer is whole, it no longer matters how its connection ends.
	if _, upstreamFailed := errors.AsType[*failure.Upstream](err); upstreamFailed && finished {
		a.isLast = true
		return nil
	}
	return err
}

func (a *translated) Write(step *delta.Step) {
	if a.translator == nil {
		a.translator = a.newTranslator(step)
	}
	a.noteFraming(step)
	for _, data := range a.events {
		if !step.Done() {
			a.translator.Translate(bytes.TrimSpace(data))
		}
	}
	if a.isLast && !step.Done() {
		a.translator.End()
	}
	pauser, knowsPauses := a.translator.(Pauser)
	a.reply.follow(step, knowsPauses && pauser.MayPause())
}

// Unreadable takes data that a translator has found not to be a JSON object. If it starts
// like one, it is a damaged event. These APIs never repeat their text, so nothing can make
// up for that, and the step fails. noun is the API's word for an event.
func Unreadable(step *delta.Step, data rawjson.Value, noun string) {
	if data.Kind() == '{' {
		step.Fail(failure.Newf(failure.Cut, "The upstream sent a damaged %s, so a part of the response may be missing.", noun))
	} else {
		step.Note(repair.StrayEvent)
	}
}

// InStream classifies an error that a vendor has put in its stream, which may be any JSON value.
func InStream(vendorError rawjson.Value) *failure.Upstream {
	return failure.Read(0, rawjson.Object{rawjson.Field("error", vendorError)}.Raw())
}
