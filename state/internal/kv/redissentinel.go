package kv

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// searchTimeout leaves time to give up on one sentinel, ask the others, and dial the master.
const searchTimeout = 10 * time.Second

// A sentinelClient looks for the master again whenever a command has no answer.
// go-redis listens to one sentinel. If that one freezes along with the master, it
// learns of the failover only once every pooled connection has timed out in turn.
type sentinelClient struct {
	*redis.Client
	suspected chan struct{}
	stop      context.CancelFunc
	searcher  sync.WaitGroup
}

func newSentinel(plain string) (redis.UniversalClient, error) {
	o, err := redis.ParseFailoverURL(plain)
	if err != nil || o.MasterName == "" {
		return nil, errBadURL
	}
	if o.Password == "" { // go-redis gives the user info to the sentinels alone
		o.Username, o.Password = cmp.Or(o.Username, o.SentinelUsername), o.SentinelPassword
	}
	o.ContextTimeoutEnabled, o.DialerRetries = true, 1
	setTimeouts(&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout)
	setPool(&o.PoolSize, &o.ConnMaxIdleTime)
	o.Dialer = nodeDialer(o.TLSConfig, o.SentinelAddrs)

	// The options serve the sentinels and the master alike. So the client is made
	// with a sentinel's short wait and single try, and a copy gets the master's.
	masterTimeout, masterRetries := o.ReadTimeout, cmp.Or(o.MaxRetries, retries)
	o.ReadTimeout, o.MaxRetries = lookupTimeout, -1
	master := redis.NewFailoverClient(o).WithTimeout(masterTimeout)
	master.Options().MaxRetries = max(masterRetries, 0)

	ctx, stop := context.WithCancel(context.Background())
	c := &sentinelClient{Client: master, suspected: make(chan struct{}, 1), stop: stop}
	c.AddHook(afterFailure(c.suspect))
	c.searcher.Go(func() { c.searchWhenSuspected(ctx) })
	return c, nil
}

func (c *sentinelClient) suspect() {
	select {
	case c.suspected <- struct{}{}:
	default: // a search is already due
	}
}

func (c *sentinelClient) searchWhenSuspected(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.suspected:
			c.search(ctx)
		}
	}
}

// search dials the master for the dialer's side effects: it replaces a sentinel that
// does not answer, and closes the pooled connections if the master has changed.
func (c *sentinelClient) search(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	conn, err := c.Options().Dialer(ctx, "tcp", "")
	if err == nil { // or else the next command fails too, and asks for another search
		_ = conn.Close()
	}
}

func (c *sentinelClient) Close() error {
	c.stop()
	c.searcher.Wait()
	return c.Client.Close()
}
