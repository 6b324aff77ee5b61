package httpapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/rawjson"
	"github.com/statefuld/statefuld/internal/turn"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/ws"
)

// This file is the far side of a link that resumes. The turn of a named request writes
// its events to a [state.Flight], and outlives its socket. A socket only reads that flight.

var errAbandoned = errors.New("the near side has cancelled the request")

// socketFlights are the flights that one socket has started, and those that it reads.
type socketFlights struct {
	turns sync.WaitGroup

	mu      sync.Mutex
	running map[*state.Flight]struct{}
	reading map[*context.CancelCauseFunc]string // the name of the request that each reader reads
}

func newSocketFlights() *socketFlights {
	return &socketFlights{running: map[*state.Flight]struct{}{}, reading: map[*context.CancelCauseFunc]string{}}
}

// takeLinkRequest takes out of a frame what it says about resuming.
func takeLinkRequest(frame *ws.Request) (wire.LinkRequest, error) {
	if !frame.CanResume || !rawjson.IsObject(frame.Frame) {
		return wire.LinkRequest{}, nil
	}
	named, others, err := wire.ReadLinkRequest(rawjson.Value(frame.Frame).Object())
	if named.Name != "" {
		frame.Frame = others.Raw()
	}
	return named, err
}

// serveFlight starts a named request unless it has been started, and sends the events that the near side lacks.
func (s *socket) serveFlight(ctx context.Context, named wire.LinkRequest, call turn.Call) error {
	store := s.handshake.server.store
	ctx, done := s.beginReading(ctx, named.Name)
	defer done()
	send := func(events [][]byte) error {
		if len(events) == 0 {
			events = [][]byte{wire.LinkTaken.Event(named.Name)}
		}
		return call.Send(events)
	}
	var err error
	if flight := s.startFlight(ctx, named, call); flight != nil {
		err = flight.Read(ctx, send)
	} else {
		err = store.ReadFlight(ctx, call.Tenant, named.Name, named.After, send)
	}
	if errors.Is(context.Cause(ctx), errAbandoned) {
		if err = store.CancelFlight(context.WithoutCancel(ctx), call.Tenant, named.Name); err == nil {
			err = state.ErrGone
		}
	}
	if err != nil {
		_ = call.Send([][]byte{linkStateOf(err).Event(named.Name)}) // If this fails the near side asks again.
	}
	return nil
}

func linkStateOf(err error) wire.LinkState {
	switch {
	case errors.Is(err, state.ErrGone):
		return wire.LinkGone
	case errors.Is(err, state.ErrNotFound):
		return wire.LinkUnknown
	}
	return wire.LinkLater
}

// beginReading returns the context of a reader, which an interrupt can end. When the server
// will wait no longer, it lasts a little longer than the turn, to pass on how that has ended.
func (s *socket) beginReading(socketCtx context.Context, name string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(socketCtx))
	deadline := s.handshake.group.deadline
	stop := context.AfterFunc(socketCtx, func() {
		if deadline.Err() != nil {
			select {
			case <-time.After(lateGrace):
			case <-ctx.Done():
			}
		}
		cancel(context.Cause(socketCtx))
	})
	f := s.flights
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reading[&cancel] = name
	return ctx, func() {
		stop()
		cancel(nil)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.reading, &cancel)
	}
}

// interrupt takes the id of a response, or the name of a request that the socket is reading.
func (s *socket) interrupt(id string) {
	s.turns.Interrupt(id)
	s.flights.mu.Lock()
	defer s.flights.mu.Unlock()
	for cancel, name := range s.flights.reading {
		if name == id {
			(*cancel)(errAbandoned)
		}
	}
}

// startFlight returns nil if the request is not to be run.
func (s *socket) startFlight(ctx context.Context, named wire.LinkRequest, call turn.Call) *state.Flight {
	if named.IsResume {
		return nil
	}
	server, deadline := s.handshake.server, s.handshake.group.deadline
	running, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	flight := server.store.StartFlight(running, state.FlightRequest{
		Tenant: call.Tenant, Name: named.Name, Size: int64(len(call.Body)), Parent: rawjson.Value(call.Body).Get("previous_response_id").Str(), Cancel: cancel,
	})
	if flight == nil {
		cancel(nil)
		return nil
	}
	f := s.flights
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[flight] = struct{}{}
	f.turns.Go(func() {
		defer cancel(nil)
		defer context.AfterFunc(deadline, func() { cancel(context.Cause(deadline)) })()
		server.runFlight(running, flight, call)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.running, flight)
	})
	return flight
}

func (s *Server) runFlight(ctx context.Context, flight *state.Flight, call turn.Call) {
	var completedID string
	call.Send = func(events [][]byte) error {
		if last := rawjson.Value(events[len(events)-1]); last.Get("type").Str() == "response.completed" {
			completedID = last.Get("response", "id").Str()
		}
		return flight.Add(ctx, events)
	}
	if _, err := s.turns.Run(ctx, call); err != nil {
		_ = call.Send([][]byte{wire.ErrorFrame(wire.Advisor(s.opts.Advise).Explain(err))}) // If this fails, nobody will ask.
	}
	flight.End(completedID)
}

// awaitFlights waits for the turns that have outlived the socket. During a drain, those that nobody reads are ended.
func (s *socket) awaitFlights() {
	f, ended := s.flights, make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-ended:
		case <-s.handshake.group.draining:
			f.mu.Lock()
			defer f.mu.Unlock()
			for flight := range f.running {
				flight.Hurry()
			}
		}
	})
	f.turns.Wait()
	close(ended)
	watcher.Wait()
}
