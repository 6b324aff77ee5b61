// Package setup is statefuld init. It takes what the flags say, asks for the rest in a
// form, sees it work, and only then writes it to the config file.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/baseurl"
)

// Options say what to set up. Any but Path, Out and TrySearch may be left out.
type Options struct {
	Path string // of the config file
	// At most one of these is given: the name of a preset, a provider's URL, or a statefuld's.
	Provider, Upstream, Server string

	Key       string
	Models    []string
	Search    httpapi.Search
	TrySearch func(context.Context, httpapi.Search) error

	Form *Form // nil if there is no terminal
	Out  io.Writer
}

// maxKeyTries is how often the form asks for a key that keeps being refused.
const maxKeyTries = 3

// A session is one run.
type session struct {
	Options
	draft *config.Draft
	notes []string // for the user, once all is saved
}

// Run sets up what the options name. After an error no file has changed.
func Run(ctx context.Context, o Options) error {
	draft, err := config.OpenDraft(o.Path)
	if err != nil {
		return err
	}
	if o.Form != nil {
		restore, err := o.Form.stopEcho()
		if err != nil {
			return err
		}
		defer restore()
	}
	s := &session{Options: o, draft: draft}
	if err := s.fillDraft(ctx); err != nil {
		return fmt.Errorf("%w\nNothing was saved", err)
	}
	if err := draft.Save(); err != nil {
		return fmt.Errorf("cannot save the settings: %w", err)
	}
	_, err = fmt.Fprintf(o.Out, "Saved in %s.\n%s", o.Path, strings.Join(append(s.notes, ""), "\n"))
	return err
}

func (s *session) fillDraft(ctx context.Context) (err error) {
	isOnlySearch := s.Search.Service != "" && s.draft.HasUpstream()
	isWholeForm := s.Provider+s.Upstream+s.Server == "" && !isOnlySearch
	if isWholeForm {
		if s.Form == nil {
			return errors.New("there is no terminal to ask on, so give --provider NAME, --upstream URL or --server URL, " +
				"with --key-stdin if it needs a key; the providers are " + presetNames())
		}
		if err := s.Form.askSource(ctx, &s.Options); err != nil {
			return err
		}
	}
	switch {
	case s.Server != "":
		return s.addServer(ctx)
	case s.Provider+s.Upstream != "":
		err = s.addProvider(ctx)
	default:
		s.Search.Key = cmp.Or(s.Key, s.Search.Key)
	}
	if err != nil {
		return err
	}
	if isWholeForm && s.Search.Service == "" && !s.draft.HasSearch() {
		return s.offerSearch(ctx)
	}
	return s.addSearch(ctx)
}

// offerSearch does not let a search service that fails cost the user the provider that works.
func (s *session) offerSearch(ctx context.Context) (err error) {
	if s.Search.Service, err = s.Form.askSearchService(ctx); err != nil {
		return err
	}
	if err = s.addSearch(ctx); err == nil || errors.Is(err, errCancelled) || ctx.Err() != nil {
		return err
	}
	s.note("Web search was left out: %v. To try again, run statefuld init --search %s.", err, s.Search.Service)
	return nil
}

func (s *session) addSearch(ctx context.Context) error {
	if s.Search.Service == "" {
		return nil
	}
	if s.Form != nil {
		if err := s.Form.askSearchSettings(ctx, &s.Search); err != nil {
			return err
		}
	}
	if config.URLHasSecret(s.Search.URL) {
		return errSecretInURL
	}
	if err := s.TrySearch(ctx, s.Search); err != nil {
		return err
	}
	s.note("Models search the web with %s.", s.Search.Service)
	return s.draft.PutSearch(s.Search.Service, s.Search.URL, s.Search.Key)
}

// withKey calls try with the key of the flags or the form, or else with the saved one.
// The form asks again for a key that is refused.
func (s *session) withKey(ctx context.Context, saved string, isNeeded bool, try func(key string) error) error {
	if s.Form == nil || s.Key != "" {
		key := cmp.Or(s.Key, saved)
		if key == "" && isNeeded {
			return errors.New("this provider needs a key; give --key-stdin, and the key on standard input")
		}
		err := try(key)
		if errors.Is(err, doctor.ErrKey) && s.Key == "" {
			return fmt.Errorf("%w; give --key-stdin, and the key on standard input", err)
		}
		return err
	}
	for tries := 1; ; tries++ {
		key, err := s.Form.askKey(ctx, "API key", saved, isNeeded)
		if err != nil {
			return err
		}
		if err = try(key); !errors.Is(err, doctor.ErrKey) || tries == maxKeyTries {
			return err
		}
		fmt.Fprintf(s.Out, "That did not work: %v\n", err)
	}
}

func (s *session) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

var errSecretInURL = errors.New("the URL holds a key or a password, and init writes none to the config file; give the URL without it, and the key when asked or with --key-stdin")

// cleanURL returns the base of a URL as it was pasted.
func cleanURL(pasted string) (string, error) {
	base, err := baseurl.Parse(pasted)
	if err != nil {
		return "", fmt.Errorf("the address is %w", err)
	}
	if baseurl.HasSecret(base) {
		return "", errSecretInURL
	}
	return baseurl.Redacted(base), nil
}

// withV1 returns a clean URL, and then the same with the /v1 that people often leave out.
func withV1(url string) []string {
	base, err := baseurl.Parse(url)
	if err != nil || strings.HasSuffix(base.Path, "/v1") {
		return []string{url}
	}
	return []string{url, base.JoinPath("v1").String()}
}
