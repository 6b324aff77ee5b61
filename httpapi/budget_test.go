package httpapi

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/statefuld/statefuld/internal/team"
	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestABurstOfLongAnswersStopsAtTheBudgetOnAllReplicas(t *testing.T) {
	t.Parallel()
	up := testkit.NewUpstream(t)
	up.Always(sayWithUsage("ok", `{"input_tokens":1,"output_tokens":10000}`))
	c := ruledConfig(up, team.Rules{Budget: team.Budget{Tokens: 15_000}})
	c.store, c.StoreUsage = testkit.NewRedis(t).URL, true
	replicas := []*rig{serve(t, "", c), serve(t, "", c), serve(t, "", c)}
	var burst sync.WaitGroup
	for i := range 30 {
		burst.Go(func() { replicas[i%3].post(`"model":"m","input":"hi"`) })
	}
	if burst.Wait(); up.Last().N != 2 {
		t.Errorf("%d answers of 10,000 tokens on a budget of 15,000", up.Last().N)
	}
}

// holdTurn starts a turn whose answer, of 18 tokens, comes once finish has been called.
func holdTurn(t *testing.T, r *rig) (finish func()) {
	arrived, resume := make(chan struct{}), make(chan struct{})
	r.up.ThenOnPost(func(w http.ResponseWriter, request testkit.Request) {
		close(arrived)
		<-resume
		sayWithUsage("ok", testkit.Usage)(w, request)
	})
	r.client().Send(`"input":"hi"`)
	<-arrived
	finish = sync.OnceFunc(func() { close(resume) })
	t.Cleanup(finish)
	return finish
}

func TestTurnsWaitForABudgetInAStreamAndInTheBackground(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{Budget: team.Budget{Tokens: 100}})
	finish := holdTurn(t, r)
	gone, staying := r.client(), r.client()
	for _, c := range []*testkit.Client{gone, staying} {
		c.Send(`"input":"hi"`)
		c.ReadUntil("keepalive")
	}
	gone.Close()
	testkit.Eventually(t, "the turn has ended", func() bool { return strings.Contains(r.log.String(), wire.Cancelled) })
	if reply := r.post(`"model":"m","input":"hi","background":true`); reply.Status != http.StatusOK || r.up.Last().N != 1 {
		t.Errorf("got %s after %d calls", reply.Body, r.up.Last().N)
	}
	finish()
	staying.ReadUntil("response.completed")
	testkit.Eventually(t, "three answers are all that was charged", func() bool { return r.annSpent().Tokens == 3*18 })
}

func TestADrainEndsTheWaitForABudget(t *testing.T) {
	t.Parallel()
	r := ruledRig(t, team.Rules{Budget: team.Budget{Tokens: 100}})
	finish, c := holdTurn(t, r), r.client()
	c.Send(`"input":"hi"`)
	c.ReadUntil("keepalive")
	stopped := make(chan error, 1)
	go func() { stopped <- r.Shutdown(context.WithoutCancel(t.Context())) }()
	c.ReadUntil("response.failed")
	finish()
	if err := <-stopped; err != nil || r.up.Last().N != 1 {
		t.Errorf("got %v after %d calls", err, r.up.Last().N)
	}
}
