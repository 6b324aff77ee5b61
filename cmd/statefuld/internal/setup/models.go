package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/launch"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/upstream"
)

const listTimeout = 15 * time.Second

// listModels returns the names in an endpoint's list. Some endpoints answer turns and have
// no list that we may read, so the only errors are those with which no turn could succeed.
func listModels(ctx context.Context, url string, o upstream.Options) ([]string, error) {
	o.NoClientKey = true
	client, err := upstream.New(url, o)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	bounded, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := client.Models(bounded, nil)
	switch f, failed := errors.AsType[*failure.Upstream](err); {
	case ctx.Err() != nil:
		return nil, errCancelled
	case failed && f.RefusesKey() && !f.Forbidden():
		return nil, fmt.Errorf("%w: %q", doctor.ErrKey, client.Scrub(f.Message))
	case failed && f.Kind == failure.Unreachable:
		return nil, fmt.Errorf("cannot reach %s: %w", url, cmp.Or(f.Cause, err))
	}
	models, _ := launch.ParseModels(list) // What is no list names no models.
	var names []string
	for _, m := range models {
		if IsModelName(m.ID) {
			names = append(names, m.ID)
		}
	}
	return names, nil
}

// IsModelName reports whether a terminal can show a name, and a config file can hold it.
func IsModelName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
}
