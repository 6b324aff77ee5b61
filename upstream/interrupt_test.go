package upstream

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/testkit"
)

func TestInterruptInTheMiddleOfAChatLine(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Then(func(w http.ResponseWriter, r testkit.Request) {
		testkit.Write(w, []byte("data: "+testkit.Chunk(`{"content":"a"}`)+"\n\n"+`data: {"choices":[{"del`))
		<-r.Context().Done()
	})
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)
	interrupted := errors.New("interrupted")
	out := interruptingOutput{delta.NewWriter(delta.Options{}), func() { interrupt(interrupted) }}
	if _, err := newClient(t, up.URL, Options{API: "chat"}).Ask(ctx, request(`{"model":"m"}`), out); !errors.Is(err, interrupted) {
		t.Errorf("got %v", err)
	}
}

// An interruptingOutput interrupts at the first delta.
type interruptingOutput struct {
	writer    *delta.Writer
	interrupt func()
}

func (o interruptingOutput) Write(write func(*delta.Writer)) error {
	write(o.writer)
	if bytes.Contains(bytes.Join(o.writer.Flush(), nil), []byte(`.delta"`)) {
		o.interrupt()
	}
	return nil
}
