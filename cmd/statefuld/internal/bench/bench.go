// Package bench answers "what would statefuld save me?". It plays a thread
// through a real server in this process in several ways, on a calm network and
// on a bad one, and counts TCP bytes in both directions, and calls to the model.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/state"
)

// Thread is what a client and a model say to each other.
type Thread struct {
	Fields  rawjson.Object  // what the client sends again with every request
	Prewarm []rawjson.Value // the items before the first step's
	Steps   []Step
	// ReadsTools says that the client lets each response repeat its tools, as older versions of Codex do.
	ReadsTools bool
}

// Step is one request and its answer.
type Step struct {
	Input, Output []rawjson.Value
	// Replace says that Input is the whole context, as after a compaction.
	// Resend says that the client uploads the whole context again, as after a change of model or effort.
	Replace, Resend bool
}

// Report is the result of a run.
type Report struct {
	Source   string  `json:"source"`
	Estimate bool    `json:"estimate"`
	Requests int     `json:"requests"`
	Uplink   float64 `json:"uplink_bits_per_second"`
	// SameContext says that the model read the same bytes in every way. It is always
	// true, because a difference ends the run with an error.
	SameContext bool   `json:"same_context"`
	Ways        []*Way `json:"ways"`

	faults map[int]fault // where the bad network struck, if there was only one thread
}

// Way is one way of sending the threads.
type Way struct {
	Name          string  `json:"name"`
	BadNetwork    bool    `json:"bad_network"`
	Bytes         int64   `json:"bytes"` // uploaded
	Ratio         float64 `json:"ratio"` // the bytes sent over HTTP, divided by those sent this way
	UploadSeconds float64 `json:"upload_seconds"`
	UpstreamBytes int64   `json:"upstream_bytes"`
	AddedDelayMS  float64 `json:"added_delay_ms"` // the median time beyond that of posting the same body directly
	Cumulative    []int64 `json:"cumulative_bytes"`

	DownBytes      int64   `json:"download_bytes"`
	CumulativeDown []int64 `json:"cumulative_download_bytes"`
	RepeatedCalls  int64   `json:"repeated_calls"` // to the model, beyond one for each request

	label   string
	colour  string
	socket  bool
	deflate bool
	link    bool // the client talks to a near side, and what that sends on is counted
	delays  []time.Duration
}

// newWays returns the ways in the order of the report. The first is the yardstick.
func newWays() []*Way {
	const orange, blue, green, black = "#c4480a", "#0072b2", "#00795a", "#222"
	return []*Way{
		{Name: "http", label: "HTTP, full context", colour: orange},
		{Name: "websocket", label: "WebSocket", colour: blue, socket: true},
		{Name: "websocket_deflate", label: "WebSocket with deflate", colour: green, socket: true, deflate: true},
		{Name: "link", label: "Link", colour: black, socket: true, link: true},
		{Name: "websocket_deflate_bad_network", label: "Deflate, bad network", colour: green, socket: true, deflate: true, BadNetwork: true},
		{Name: "link_bad_network", label: "Link, bad network", colour: black, socket: true, link: true, BadNetwork: true},
	}
}

// Bench measures threads, and adds them up.
type Bench struct {
	rig      *rig
	report   Report
	progress func(done, total int)
}

// New starts a server on a store. progress is told of each request of a thread.
func New(store *state.Store, progress func(done, total int)) (*Bench, error) {
	r, err := newRig(store)
	if err != nil {
		return nil, err
	}
	return &Bench{rig: r, progress: progress, report: Report{SameContext: true, Ways: newWays()}}, nil
}

// Close stops the server.
func (b *Bench) Close(ctx context.Context) { b.rig.close(ctx) }

var errContextDiffers = errors.New("the upstream did not get the same context as over HTTP")

// Play measures one thread in every way.
func (b *Bench) Play(ctx context.Context, t *Thread) error {
	var first []digest
	for i, way := range b.report.Ways {
		contexts, err := b.play(ctx, t, way, func(step int) { b.progress(i*len(t.Steps)+step+1, len(b.report.Ways)*len(t.Steps)) })
		if i == 0 {
			first = contexts
		}
		if err == nil && !slices.Equal(contexts, first) {
			err = errContextDiffers
		}
		if err != nil {
			return fmt.Errorf("%s: %w", way.label, err)
		}
	}
	b.report.faults = nil
	if b.report.Requests == 0 {
		b.report.faults = placeFaults(len(t.Steps))
	}
	b.report.Requests += len(t.Steps)
	return nil
}

func (b *Bench) play(ctx context.Context, t *Thread, way *Way, progress func(step int)) (contexts []digest, err error) {
	network := b.rig.front.network
	upBefore, downBefore := network.up.Load()-way.Bytes, network.down.Load()-way.DownBytes
	url := b.rig.front.url
	if way.link {
		nearURL, stop, err := b.rig.startNearSide(ctx)
		if err != nil {
			return nil, err
		}
		defer stop()
		url = nearURL
	}
	c := newClient(url+"/responses", t, way)
	defer c.close()
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	var faults map[int]fault
	if way.BadNetwork {
		faults = placeFaults(len(t.Steps))
	}
	for i, step := range t.Steps {
		f, strikes := faults[i]
		if strikes && !f.isInAnswer {
			network.cut()
			if err := c.reconnect(ctx, f.isOutage); err != nil {
				return nil, fmt.Errorf("before request %d: %w", i+1, err)
			}
		}
		script, took, err := b.take(ctx, c, step, f)
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", i+1, err)
		}
		body := *script.body.Load()
		direct, err := b.rig.postDirectly(ctx, body)
		if err != nil {
			return nil, err
		}
		contexts = append(contexts, digestOf(body))
		calls := script.calls.Load()
		way.RepeatedCalls, way.UpstreamBytes = way.RepeatedCalls+calls-1, way.UpstreamBytes+calls*int64(len(body))
		way.Bytes, way.DownBytes = network.up.Load()-upBefore, network.down.Load()-downBefore
		way.Cumulative, way.CumulativeDown = append(way.Cumulative, way.Bytes), append(way.CumulativeDown, way.DownBytes)
		way.delays = append(way.delays, took-time.Duration(script.speaking.Load())-direct)
		progress(i)
	}
	return contexts, nil
}

// take plays one step. If its answer is cut and the client notices, the client asks again, as Codex does.
func (b *Bench) take(ctx context.Context, c *client, step Step, f fault) (_ *script, took time.Duration, err error) {
	var cut func()
	if f.isInAnswer {
		cut = b.rig.front.network.cut
	}
	if f.changesEffort {
		c.changeEffort()
	}
	script := b.rig.model.willAnswer(step.Output, cut)
	c.add(step)
	if took, err = c.ask(ctx, step, script.see); err == nil || !f.isInAnswer {
		return script, took, err
	}
	if err := c.reconnect(ctx, f.isOutage); err != nil {
		return nil, 0, err
	}
	took, err = c.ask(ctx, step, script.see)
	return script, took, err
}

// Report sums up the threads so far. At least one of them must have had a request.
func (b *Bench) Report(source string, estimate bool, uplink float64) *Report {
	r := b.report
	r.Source, r.Estimate, r.Uplink = source, estimate, uplink
	for _, way := range r.Ways {
		slices.Sort(way.delays)
		way.Ratio = float64(r.Ways[0].Bytes) / float64(way.Bytes)
		way.UploadSeconds = float64(way.Bytes) * 8 / uplink
		way.AddedDelayMS = max(0, way.delays[len(way.delays)/2].Seconds()*1000)
	}
	return &r
}
