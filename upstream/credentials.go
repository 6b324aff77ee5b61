package upstream

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
	"github.com/statefuld/statefuld/upstream/internal/keys"
	"github.com/statefuld/statefuld/upstream/internal/profile"
)

// chooseCredentials decides whether the client's key is passed on. A user and
// password in the URL go as Basic, which net/http does for any request that has
// no Authorization of its own. So a key of the operator's that needs that header wins.
func (p *provider) chooseCredentials(base *url.URL) {
	hasHeader := p.Options.Header.Get("Authorization") != ""
	p.usesClientsKey = p.PassClientKey && !p.Options.NoClientKey && !hasHeader
	if base.User == nil {
		return
	}
	keyHasOwnHeader := p.kind.Name == profile.Messages
	if hasHeader || p.Options.HasKey() && !keyHasOwnHeader {
		p.logger.Warn("the user and password in the upstream's URL are not sent, because its key takes the Authorization header; remove one of the two")
	}
	if p.usesClientsKey && !keyHasOwnHeader {
		p.usesClientsKey = false
		p.logger.Warn("the client's key is not passed on, because the user and password in the upstream's URL take the Authorization header; remove one of the two")
	}
}

// setUpKeys decides where the operator's key comes from. The endpoint must exist.
func (c *Client) setUpKeys(p *provider) {
	switch all := p.Options.AllKeys(); {
	case len(all) == 1:
		p.onlyKey = all[0]
	case len(all) > 1:
		p.pool = keys.NewPool(all)
		p.movedThreads, _ = lru.New[threadDigest, struct{}](maxMovedThreads) // The only error is for a size that is not positive.
	case len(p.Options.KeyCommand.Args) > 0:
		p.tokens = &keys.Tokens{Command: p.Options.KeyCommand, OnToken: p.endpoint.AddToken, Start: func(run func(context.Context)) {
			c.commands.Go(func() { run(c.commandsLife) })
		}}
	}
}

// ownKeyField names the setting that holds the operator's key: "Key", "Header"
// or "URL". It is "" if there is no such key.
func (p *provider) ownKeyField() string {
	switch {
	case p.Options.Header.Get("Authorization") != "" && p.kind.Name != profile.Messages:
		return "Header"
	case p.Options.HasKey():
		return "Key"
	case slices.ContainsFunc(slices.Collect(maps.Keys(p.Options.Header)), baseurl.IsCredential):
		return "Header"
	case baseurl.HasSecret(p.endpoint.Base):
		return "URL"
	}
	return ""
}

// explain has a refusal of a key say whose key it was. It also tells the log of
// the failures that only the operator can mend, since a list of models hides them.
func (p *provider) explain(err error) error {
	f, upstreamFailed := errors.AsType[*failure.Upstream](err)
	if !upstreamFailed {
		return err
	}
	if f.Kind == failure.Loop {
		p.logSetting("statefuld was calling itself; give it the URL of a model's endpoint", wire.HintLoop, "URL")
		return err
	}
	field, owner := p.ownKeyField(), failure.ServersKey
	switch {
	case p.usesClientsKey && field == "":
		return err
	case p.usesClientsKey:
		owner = failure.BothKeys
	case field == "":
		field, owner = "Key", failure.NoKey
	}
	told, isNews := f.WithKeyOf(owner)
	if !isNews {
		return err
	}
	p.logSetting(keyWarnings[owner], wire.HintUpstreamKey, field)
	return told
}

var keyWarnings = map[failure.KeyOwner]string{
	failure.ServersKey: "the upstream refuses statefuld's own key; replace it",
	failure.NoKey:      "the upstream wants a key, and statefuld has none for it",
	failure.BothKeys:   "the upstream refuses either statefuld's own key or a client's",
}
