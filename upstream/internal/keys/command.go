package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/statefuld/statefuld/internal/failure"
)

const (
	usualLifetime = 5 * time.Minute
	usualTimeout  = 30 * time.Second
	maxOutput     = 16 << 10
)

// A Command is a program that prints a token. It is run without a shell.
type Command struct {
	Args     []string      // the program and its arguments
	Dir      string        // where it runs; the default is the current folder
	Lifetime time.Duration // for which a token is used; the default is 5 minutes
	Timeout  time.Duration // after which a run is stopped; the default is 30 seconds
}

// Tokens runs a command whenever its token is needed and out of date. It is safe for concurrent use.
type Tokens struct {
	Command
	// Start runs a function in a goroutine that its owner stops and waits for.
	// A run serves many turns, so it does not end with the one that began it.
	Start func(func(context.Context))
	// OnToken is told of each token before it is used.
	OnToken func(secret string)

	mu     sync.Mutex
	latest *Token
}

// A Token is what came of one run.
type Token struct {
	Secret string

	ready   chan struct{} // closed once the run has ended
	err     error
	expires time.Time // zero while the command runs; guarded by Tokens.mu
}

// Get returns the current token. All who ask while the command runs share that run.
func (t *Tokens) Get(ctx context.Context) (*Token, error) {
	t.mu.Lock()
	token := t.latest
	if token == nil || !token.expires.IsZero() && time.Now().After(token.expires) {
		token = &Token{ready: make(chan struct{})}
		t.latest = token
		t.Start(func(ctx context.Context) { t.fill(ctx, token) })
	}
	t.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-token.ready:
	}
	if token.err != nil {
		// Neither the command's output nor its arguments are quoted, since any of them may hold a secret.
		f := failure.Newf(failure.NoToken, "statefuld has no token for the upstream, because its key_command %v. "+
			"Whoever runs statefuld can run that command by hand to see why.", token.err)
		f.Unsent = true
		return nil, f
	}
	return token, nil
}

// Discard has the command run again, unless a newer token has taken this one's place.
func (t *Tokens) Discard(token *Token) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest == token {
		t.latest = nil
	}
}

func (t *Tokens) fill(ctx context.Context, token *Token) {
	defer close(token.ready)
	if token.Secret, token.err = t.run(ctx); token.err != nil {
		t.Discard(token)
		return
	}
	t.OnToken(token.Secret)
	t.mu.Lock()
	defer t.mu.Unlock()
	// A token also ages while a laptop sleeps, which only the wall clock shows.
	token.expires = time.Now().Add(cmp.Or(t.Lifetime, usualLifetime)).Round(0)
}

func (c Command) run(ctx context.Context) (string, error) {
	timeout := cmp.Or(c.Timeout, usualTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := boundedOutput{stop: cancel}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Stdout = c.Dir, &output
	cmd.WaitDelay = time.Second // A child that it leaves running may hold its output open.
	err := cmd.Run()
	exit, hasFailed := errors.AsType[*exec.ExitError](err)
	secret := strings.TrimSpace(strings.TrimPrefix(string(output.text), "\ufeff"))
	switch {
	case output.isTooLong:
		return "", fmt.Errorf("printed more than %d bytes", maxOutput)
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("did not end within %v", timeout)
	case hasFailed:
		return "", fmt.Errorf("ended with %v", exit.ProcessState)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "", errors.New("names a program that was not found (give its full path, and each argument as an entry of its own)")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("could not be started: %w", cmp.Or(errors.Unwrap(err), err))
	case secret == "":
		return "", errors.New("printed nothing")
	case strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("printed more than a token, which is one word of ASCII")
	}
	return secret, nil
}

// boundedOutput stops a command that prints too much.
type boundedOutput struct {
	text      []byte
	isTooLong bool
	stop      func()
}

func (o *boundedOutput) Write(p []byte) (int, error) {
	if o.isTooLong = len(o.text)+len(p) > maxOutput; o.isTooLong {
		o.stop()
		return 0, errors.New("the output is too long")
	}
	o.text = append(o.text, p...)
	return len(p), nil
}
