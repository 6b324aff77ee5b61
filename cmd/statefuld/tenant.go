package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/state"
)

type tenantCmd struct {
	Move   tenantMoveCmd   `cmd:"" help:"Give one tenant's responses, conversations and usage to another."`
	Delete tenantDeleteCmd `cmd:"" help:"Delete a tenant's responses and conversations."`
}

type tenantMoveCmd struct {
	From tenantFlags `embed:"" prefix:"from-" group:"The tenant that has the data"`
	To   tenantFlags `embed:"" prefix:"to-" group:"The tenant that gets it"`
	tenantStoreFlags
}

type tenantDeleteCmd struct {
	Tenant tenantFlags `embed:"" group:"The tenant"`
	tenantStoreFlags
	Yes bool `help:"Confirm the deletion, which cannot be undone."`
}

// noTenantData is no error, because it is also what a second run finds.
const noTenantData = "That tenant has no data in this store. Check --store and the spelling; a key that has a name is found only by that name."

func (c *tenantMoveCmd) Run(ctx context.Context, con console) (err error) {
	from, err := c.From.tenant("--from-")
	if err != nil {
		return err
	}
	to, err := c.To.tenant("--to-")
	if err != nil {
		return err
	}
	if from == to {
		return errors.New("the --from and --to flags name the same tenant")
	}
	store, err := c.open(ctx, con)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	source, err := store.MeasureTenant(ctx, from)
	if err != nil {
		return err
	}
	days, err := c.moveUsage(ctx, store, from, to)
	if days > 0 {
		fmt.Fprintf(con.out, "Moved the usage of %d day(s), which counts against the new tenant's budget.\n", days)
	}
	if err != nil {
		return fmt.Errorf("the move of the usage was cut short, and nothing is lost; run it again to finish: %w", err)
	}
	if source.IsZero() {
		if days == 0 {
			fmt.Fprintln(con.out, "There is nothing to move.", noTenantData)
		}
		return nil
	}
	target, err := store.MeasureTenant(ctx, to)
	if err != nil {
		return err
	}
	if c.DryRun {
		fmt.Fprintf(con.out, "Would move %s to a tenant that has %s.\n", inWords(source), inWords(target))
		return nil
	}
	moved, left, err := store.MoveTenant(ctx, from, to)
	fmt.Fprintf(con.out, "Moved %s to a tenant that had %s.\n", inWords(moved), inWords(target))
	if err != nil {
		return fmt.Errorf("the move was cut short, and nothing is lost; run it again to finish: %w", err)
	}
	if !left.IsZero() {
		return fmt.Errorf("the old tenant is still in use, and keeps %s; run the move again when its turns have ended", inWords(left))
	}
	return nil
}

// moveUsage keeps a move from being a fresh budget. Even a tenant that has stored nothing may have spent some.
func (c *tenantMoveCmd) moveUsage(ctx context.Context, store *state.Store, from, to string) (days int, _ error) {
	if c.DryRun {
		return 0, nil
	}
	name := ""
	if c.To.Name != nil {
		name = strings.TrimSpace(*c.To.Name)
	}
	return ledger.MoveTenant(ctx, store.Ledger(), from, to, name)
}

func (c *tenantDeleteCmd) Run(ctx context.Context, con console) (err error) {
	owner, err := c.Tenant.tenant("--")
	if err != nil {
		return err
	}
	store, err := c.open(ctx, con)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	if c.DryRun || !c.Yes {
		return c.preview(ctx, store, owner, con)
	}
	deleted, err := store.DeleteTenant(ctx, owner)
	if deleted.IsZero() && err == nil {
		fmt.Fprintln(con.out, "There is nothing to delete.", noTenantData)
		return nil
	}
	fmt.Fprintf(con.out, "Deleted %s.\n", inWords(deleted))
	if err != nil {
		return fmt.Errorf("the deletion was cut short; run it again to finish: %w", err)
	}
	return nil
}

func (c *tenantDeleteCmd) preview(ctx context.Context, store *state.Store, owner string, con console) error {
	amount, err := store.MeasureTenant(ctx, owner)
	switch {
	case err != nil:
		return err
	case amount.IsZero():
		fmt.Fprintln(con.out, "There is nothing to delete.", noTenantData)
	default:
		fmt.Fprintf(con.out, "Would delete %s.\n", inWords(amount))
	}
	if !c.DryRun {
		return errors.New("nothing was deleted; add --yes to confirm, since a deletion cannot be undone")
	}
	return nil
}

func inWords(a state.TenantAmount) string {
	if a.IsZero() {
		return "no data"
	}
	return fmt.Sprintf("%d response(s) and %d conversation(s) (about %d KiB)", a.Responses, a.Conversations, (a.Bytes+1023)/1024)
}
