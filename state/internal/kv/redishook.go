package kv

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// A commandHook is a [redis.Hook] that wraps single commands, and nothing else.
type commandHook func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error

func (h commandHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { return h(ctx, cmd, next) }
}

func (commandHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (commandHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

// afterFailure calls suspect, which must not block, whenever a command fails in a
// way that a change of master could explain: it had no answer, or the cluster is down.
func afterFailure(suspect func()) commandHook {
	return func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
		err := next(ctx, cmd)
		_, answered := errors.AsType[redis.Error](err)
		unanswered := err != nil && !answered && !errors.Is(err, context.Canceled)
		if unanswered || redis.IsClusterDownError(err) {
			suspect()
		}
		return err
	}
}
