package kv

import (
	"cmp"
	"crypto/tls"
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
)

var redisURL = regexp.MustCompile(`^(?i)(rediss?)(?:\+(cluster|sentinel))?://([^/?]*@)?([^/?]*)(.*)$`)

// errBadURL stands in for the parsers' errors, which quote the password.
var errBadURL = errors.New("not a valid Redis URL; the forms are redis[s]://[user:password@]host:port[/db], " +
	"redis[s]+cluster://host:port,… and redis[s]+sentinel://host:port,…?master_name=NAME, with special characters in a password percent-encoded")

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

func newCluster(plain string) (redis.UniversalClient, error) {
	o, err := redis.ParseClusterURL(plain)
	if err != nil {
		return nil, errBadURL
	}
	o.ContextTimeoutEnabled, o.DialerRetries = true, 1
	setTimeouts(&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout)
	verifyEachHost(o.TLSConfig)
	return redis.NewClusterClient(o), nil
}

func newSentinel(plain string) (redis.UniversalClient, error) {
	o, err := redis.ParseFailoverURL(plain)
	if err != nil || o.MasterName == "" {
		return nil, errBadURL
	}
	if o.Password == "" { // go-redis gives the user info to the sentinels alone
		o.Username, o.Password = cmp.Or(o.Username, o.SentinelUsername), o.SentinelPassword
	}
	o.ContextTimeoutEnabled, o.DialerRetries, o.MaxRetries = true, 1, cmp.Or(o.MaxRetries, retries)
	setTimeouts(&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout)
	verifyEachHost(o.TLSConfig)
	return redis.NewFailoverClient(o), nil
}

func setTimeouts(dial, read, write *time.Duration) {
	*dial, *read, *write = cmp.Or(*dial, dialTimeout), cmp.Or(*read, socketTimeout), cmp.Or(*write, socketTimeout)
}

// verifyEachHost checks a node's certificate against its own address, where
// go-redis would check all against the URL's first host.
func verifyEachHost(config *tls.Config) {
	if config != nil {
		config.ServerName = ""
	}
}
