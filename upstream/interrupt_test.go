package upstream

import (
	"context"
	"errors"
	"net/http"
	"testing"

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
	stream, err := newClient(t, up.URL, Options{API: "chat"}).Call(ctx, Request{Fields: []byte(`{"model":"m"}`)})
	testkit.Must(t, err)
	defer stream.Close()
	err = stream.Wait()
	testkit.Must(t, err)

	interrupted := errors.New("interrupted")
	interrupt(interrupted)
	if err := stream.Wait(); !errors.Is(err, interrupted) {
		t.Errorf("got %v", err)
	}
}
