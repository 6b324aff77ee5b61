package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream"
)

// servePrivately starts the server for one Codex, and puts its address and key in r.
// It serves until stop is called, even after ctx has ended: Ctrl-C is for Codex to act on.
func servePrivately(ctx context.Context, flags *serveCmd, up *upstream.Client, r *launch.Run, record *runRecord, log *slog.Logger) (stop func(), err error) {
	book, err := openBook(log)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			book.Close(ctx)
		}
	}()
	onUsage := func(turn httpapi.TurnUsage) {
		book.Record(turn.Rows)
		record.add(turn)
	}
	store, err := flags.openStore(ctx, log)
	if err != nil {
		return nil, err
	}
	listener, err := flags.listen(ctx, log)
	if err != nil {
		_ = store.Close() // A store in memory has nothing to lose.
		return nil, err
	}
	key := rand.Text()
	r.BaseURL, r.Key = "http://"+listener.Addr().String()+"/v1", key
	s := runningServer{flags: flags, api: flags.newAPI(store, up, nil, onUsage, log), upstream: up, log: log}
	log.Info("serving Codex", "url", r.BaseURL, "codex", r.Program, "model", r.Model)

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		defer store.Close()
		defer book.Close(ctx)
		if err := s.serve(ctx, listener, onlyWithKey(key, s.api), nil); err != nil {
			log.Error("the server stopped", "error", err)
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}

const otherKeyRefusal = `{"error":{"type":"invalid_request_error","code":"invalid_api_key","message":` +
	`"statefuld codex serves only its own provider. If this thread began with another, fork it or use --provider-id."}}`

// onlyWithKey lets in the requests that have the key, and takes it off them.
// It takes the place of the server's own check of keys, so that a refusal can say
// what to do about a thread that began with another provider.
func onlyWithKey(key string, next http.Handler) http.HandlerFunc {
	want := []byte("Bearer " + key)
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, otherKeyRefusal) // A client that has gone needs no reason.
			return
		}
		r = r.Clone(r.Context())
		for _, name := range wire.AccountHeaders { // Some can be left over from an earlier provider with the same id.
			r.Header.Del(name)
		}
		next.ServeHTTP(w, r)
	}
}

// openLog opens the file that all runs log to, since the terminal is Codex's.
func openLog() (*os.File, error) {
	path, err := disk.StatePath("codex.log")
	if err != nil {
		return nil, err
	}
	return disk.OpenLog(path)
}

// privateLogger marks each line with our process id, since several runs share the file.
func privateLogger(flags *serveCmd, file io.Writer) *slog.Logger {
	return flags.logger(console{err: file}).With("pid", os.Getpid())
}
