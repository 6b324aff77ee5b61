package setup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"charm.land/huh/v2"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/web"
	"github.com/statefuld/statefuld/upstream"
)

// A Form asks questions on a terminal.
type Form struct {
	In  *os.File
	Out io.Writer
}

var errCancelled = errors.New("cancelled")

// maxRows is the most lines that a list takes, so that it fits a small terminal.
const maxRows = 20

func (f *Form) ask(ctx context.Context, question huh.Field) error {
	err := huh.NewForm(huh.NewGroup(question)).WithInput(f.In).WithOutput(f.Out).RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) || ctx.Err() != nil {
		return errCancelled
	}
	return err
}

// Confirm asks a question to which Enter says yes.
func (f *Form) Confirm(ctx context.Context, question string) (bool, error) {
	yes := true
	err := f.ask(ctx, huh.NewConfirm().Title(question).Value(&yes))
	return yes, err
}

// askSource fills in the Provider, the Upstream or the Server of some options.
func (f *Form) askSource(ctx context.Context, o *Options) (err error) {
	var choices []huh.Option[upstream.Preset]
	other, server := upstream.Preset{Label: "Another provider, by its URL"}, upstream.Preset{Label: "My team's statefuld server"}
	for _, p := range append(upstream.Presets(), other, server) {
		choices = append(choices, huh.NewOption(p.Label, p))
	}
	var chosen upstream.Preset
	if err := f.ask(ctx, huh.NewSelect[upstream.Preset]().Title("Where are your models?").Options(choices...).Value(&chosen)); err != nil {
		return err
	}
	switch o.Provider = chosen.Name; {
	case chosen == server:
		o.Server, err = f.askURL(ctx, "The server's URL", "")
	case chosen == other || chosen.IsLocal:
		o.Upstream, err = f.askURL(ctx, "Its base URL", chosen.URL)
	}
	return err
}

// askURL returns a URL as it was typed, since its end may name an API. An empty answer takes the usual one.
func (f *Form) askURL(ctx context.Context, title, usual string) (string, error) {
	var typed string
	err := f.ask(ctx, huh.NewInput().Title(title).Placeholder(usual).Value(&typed).Validate(func(typed string) error {
		_, err := cleanURL(cmp.Or(strings.TrimSpace(typed), usual))
		return err
	}))
	return cmp.Or(strings.TrimSpace(typed), usual), err
}

// askKey returns the saved key for an empty answer.
func (f *Form) askKey(ctx context.Context, title, saved string, isNeeded bool) (string, error) {
	hint := "It goes in a file that only you can read."
	if saved != "" {
		hint = "Leave it empty to keep the one that you have."
	} else if !isNeeded {
		hint += " Leave it empty if none is needed."
	}
	var typed string
	err := f.ask(ctx, huh.NewInput().Title(title).Description(hint).EchoMode(huh.EchoModePassword).Value(&typed).Validate(func(typed string) error {
		if strings.TrimSpace(typed) == "" && (saved != "" || !isNeeded) {
			return nil
		}
		_, err := config.PastedKey(strings.NewReader(typed))
		return err
	}))
	key, _ := config.PastedKey(strings.NewReader(typed)) // Only an empty one has got past the check.
	return cmp.Or(key, saved), err
}

// askModels lets the user choose from a list, or type a name if there is none.
// It returns none only if the provider has some already.
func (f *Form) askModels(ctx context.Context, listed []string, hasSome bool) ([]string, error) {
	title := "Which models do you want?"
	if hasSome {
		title = "Which models do you want to add, if any?"
	}
	if len(listed) == 0 {
		return f.askModelName(ctx, title, hasSome)
	}
	var chosen []string
	list := huh.NewMultiSelect[string]().Title(title).Description("Space picks one, / searches, and Enter goes on.").
		Options(huh.NewOptions(slices.Sorted(slices.Values(listed))...)...).Height(min(len(listed)+2, maxRows)).Value(&chosen)
	err := f.ask(ctx, list.Validate(func(chosen []string) error {
		if len(chosen) == 0 && !hasSome {
			return errors.New("pick at least one, with the space bar")
		}
		return nil
	}))
	return chosen, err
}

func (f *Form) askModelName(ctx context.Context, title string, mayBeEmpty bool) ([]string, error) {
	var name string
	err := f.ask(ctx, huh.NewInput().Title(title).Description("The provider lists none, so type the name of one.").Value(&name).Validate(func(name string) error {
		if name = strings.TrimSpace(name); !IsModelName(name) && (name != "" || !mayBeEmpty) {
			return errors.New("type the name of a model")
		}
		return nil
	}))
	if name = strings.TrimSpace(name); name == "" {
		return nil, err
	}
	return []string{name}, err
}

// askSearchService returns "" for none.
func (f *Form) askSearchService(ctx context.Context) (service string, err error) {
	choices := append([]huh.Option[string]{huh.NewOption("No", "")}, huh.NewOptions(web.Services...)...)
	err = f.ask(ctx, huh.NewSelect[string]().Title("Should models search the web?").Description("Their queries go to the service that you pick.").Options(choices...).Value(&service))
	return service, err
}

// askSearchSettings asks for the URL if the service needs one, and for the key if none is given.
func (f *Form) askSearchSettings(ctx context.Context, s *httpapi.Search) (err error) {
	lacks := func(field string) bool {
		mistake, isWrong := errors.AsType[*web.ConfigError](s.Validate())
		return isWrong && mistake.Field == field
	}
	if lacks("URL") {
		s.URL, err = f.askURL(ctx, "The URL of "+s.Service, "")
	}
	if err == nil && s.Key == "" && !lacks("Service") {
		s.Key, err = f.askKey(ctx, "The key for "+s.Service, "", lacks("Key"))
	}
	return err
}
