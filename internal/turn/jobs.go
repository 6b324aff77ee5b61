package turn

import (
	"cmp"
	"context"
	"sync"

	"github.com/statefuld/statefuld/delta"
	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/seal"
	"github.com/statefuld/statefuld/internal/tools"
	"github.com/statefuld/statefuld/internal/wire"
)

// maxRunningJobs bounds the jobs of one turn that run side by side.
const maxRunningJobs = 8

// A job is a piece of a hosted tool's work. One with no Item is a call that is not run.
type job struct {
	tools.Job
	call seal.Call // the model's, if it made one; with an Output, or for MCP, it goes in the step's carrier

	done   chan struct{} // is closed once the two below are set
	result tools.Result
	err    error
}

// runJobs runs the jobs of one step side by side. One item is open at a time, so they are shown in
// order, each as soon as the one before it is done. Their carrier follows them.
func (t *turn) runJobs(ctx context.Context, jobs []job) (*reply, error) {
	stop := t.startJobs(ctx, jobs)
	defer stop()
	r := &reply{ranJobs: true}
	var sealed []seal.Call
	for i := range jobs {
		j := &jobs[i]
		if j.Item != nil {
			item, err := t.showJob(ctx, j)
			if err != nil {
				return nil, err
			}
			if r.Output = append(r.Output, item); item.JSON.Get("type").Str() == wire.MCPCall {
				j.call = tools.SealMCPCall(item.JSON, j.call.ID)
			}
		}
		if j.call.Output != "" || j.call.IsMCP {
			sealed = append(sealed, j.call)
		}
	}
	if sealed == nil {
		return r, context.Cause(ctx)
	}
	carrier := seal.Carrier(sealed)
	err := t.out.Write(func(w *delta.Writer) {
		r.Output = append(r.Output, w.Begin(carrier.Object().Without("encrypted_content").Raw()).Finish(carrier))
	})
	return r, cmp.Or(context.Cause(ctx), err)
}

// startJobs starts the jobs, in order. stop ends those that are still running, and waits for them.
func (t *turn) startJobs(ctx context.Context, jobs []job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	waiting := make(chan *job, len(jobs))
	for i := range jobs {
		if j := &jobs[i]; j.Run != nil {
			j.done = make(chan struct{})
			waiting <- j
		}
	}
	close(waiting)
	var workers sync.WaitGroup
	for range min(len(waiting), maxRunningJobs) {
		workers.Go(func() {
			for j := range waiting {
				if j.err = ctx.Err(); j.err == nil {
					j.err = t.catch(func() (err error) {
						j.result, err = j.Run(ctx)
						return err
					})
				}
				close(j.done)
			}
		})
	}
	return func() {
		cancel()
		workers.Wait()
		for i := range jobs {
			t.tally.searches += jobs[i].result.Searches
			t.tally.hasActed = t.tally.hasActed || jobs[i].result.Item.Get("type").Str() == wire.MCPCall
		}
	}
}

// showJob writes a job's item from its start to its end, and returns it.
func (t *turn) showJob(ctx context.Context, j *job) (item wire.Item, err error) {
	var running delta.Running
	tell := func(events []tools.Event) {
		for _, event := range events {
			running.Progress(event.Type, event.Fields)
		}
	}
	err = t.out.Write(func(w *delta.Writer) {
		running = w.Begin(j.Item)
		tell(j.Events)
	})
	if err != nil {
		return item, err
	}
	if j.done != nil {
		<-j.done
	}
	final := j.result.Item.Or(j.Item)
	if j.err != nil && ctx.Err() != nil {
		// An interrupted response is saved, with the jobs that did finish, so this one is closed too.
		j.result, j.err, final = tools.Result{}, nil, stopped(j.Item)
		if j.Item.Get("type").Str() == wire.SearchCall {
			j.result.Output = "The call was stopped before it gave a result."
		}
	}
	j.call.Output, j.call.Sources = j.result.Output, j.result.Sources
	err = t.out.Write(func(*delta.Writer) {
		if tell(j.result.Events); j.err == nil {
			item = running.Finish(final)
		}
	})
	return item, cmp.Or(j.err, err)
}

// stopped returns the final form of an item whose job was stopped. A listing has no status, and has an error instead.
func stopped(item rawjson.Value) rawjson.Value {
	if item.Get("status") == nil {
		return item.Object().With(rawjson.Text("error", "The response was stopped.")).Raw()
	}
	return item.Object().With(rawjson.Text("status", wire.Incomplete)).Raw()
}
