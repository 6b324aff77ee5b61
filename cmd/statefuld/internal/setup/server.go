package setup

import (
	"context"
	"fmt"
	"slices"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/upstream"
)

// addServer saves a team's statefuld, once that has taken the key. No model is called.
func (s *session) addServer(ctx context.Context) error {
	base, err := cleanURL(s.Server)
	if err != nil {
		return err
	}
	urls := withV1(base)
	i := slices.IndexFunc(urls, func(url string) bool {
		found, _ := doctor.FindStatefuld(ctx, doctor.Options{URL: url}) // Its only error is for a URL that has passed.
		return found != nil
	})
	if i < 0 {
		return fmt.Errorf("no statefuld answers at %s; check the URL, or for a provider give --upstream", base)
	}
	return s.withKey(ctx, s.draft.ServerKey(base), false, func(key string) error {
		for _, url := range urls[i:] {
			models, err := listModels(ctx, url, upstream.Options{API: "websocket", Key: key})
			if err != nil {
				return err
			}
			if base = url; len(models) > 0 {
				break
			}
		}
		s.note("statefuld codex now uses the server %s.", base)
		return s.draft.PutServer(base, key)
	})
}
