package kv

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	// Each call's context has the deadline that counts. These only bound the
	// client's own background calls.
	dialTimeout   = 2 * time.Second
	socketTimeout = 20 * time.Second
	// One retry gets past a connection that has gone stale.
	retries = 1
	// A call holds a connection for a round trip, so a distant Redis needs many,
	// however few processors we have. They are opened only as they are needed.
	poolSize = 256
	idleTime = time.Minute
	// lookupTimeout bounds a question about who is master. A node that is frozen
	// must not keep us from asking the next.
	lookupTimeout = time.Second
)

var redisURL = regexp.MustCompile(`^(?i)(rediss?)(?:\+(cluster|sentinel))?://([^/?]*@)?([^/?]*)(.*)$`)

// errBadURL stands in for the parsers' errors, which quote the password.
var errBadURL = errors.New("not a valid Redis URL; the forms are redis://[user:password@]host:port[/db], " +
	"redis+cluster://host:port,… and redis+sentinel://host:port,…?master_name=NAME, with rediss for TLS, and with special characters in a password percent-encoded")

// silence stops go-redis writing to stderr. Its errors reach us as values.
var silence = sync.OnceFunc(logging.Disable)

func newRedisClient(raw string) (redis.UniversalClient, error) {
	silence()
	mode, plain, err := plainURL(raw)
	if err != nil {
		return nil, err
	}
	switch mode {
	case "cluster":
		return newCluster(plain)
	case "sentinel":
		return newSentinel(plain)
	}
	o, err := redis.ParseURL(plain)
	if err != nil {
		return nil, errBadURL
	}
	o.ContextTimeoutEnabled, o.DialerRetries, o.MaxRetries = true, 1, cmp.Or(o.MaxRetries, retries)
	setTimeouts(&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout)
	setPool(&o.PoolSize, &o.ConnMaxIdleTime)
	return redis.NewClient(o), nil
}

// plainURL rewrites a URL for go-redis, which knows no +cluster or +sentinel,
// and takes further hosts as addr parameters.
func plainURL(raw string) (mode, plain string, err error) {
	m := redisURL.FindStringSubmatch(raw)
	if m == nil {
		return "", "", errBadURL
	}
	hosts := strings.Split(m[4], ",")
	u, err := url.Parse(m[1] + "://" + m[3] + hosts[0] + m[5])
	if err != nil || u.Hostname() == "" || u.Fragment != "" {
		return "", "", errBadURL
	}
	query := u.Query()
	for _, host := range hosts[1:] {
		query.Add("addr", host)
	}
	u.RawQuery = query.Encode()
	return strings.ToLower(m[2]), u.String(), nil
}

func setTimeouts(dial, read, write *time.Duration) {
	*dial, *read, *write = cmp.Or(*dial, dialTimeout), cmp.Or(*read, socketTimeout), cmp.Or(*write, socketTimeout)
}

func setPool(size *int, idle *time.Duration) {
	*size, *idle = cmp.Or(*size, poolSize), cmp.Or(*idle, idleTime)
}
