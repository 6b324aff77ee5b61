package main

import (
	"errors"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/statefuld/statefuld/internal/disk"
)

var (
	// plainPath begins as only a path does: /x, ./x, ~/x, \\host\x or C:\x.
	plainPath = regexp.MustCompile(`^(/[^/]|\.\.?[/\\]|[~\\]|[A-Za-z]:[/\\])`)
	// redisAddress has the ways in which people write a Redis URL with no scheme, or with a broken one.
	redisAddress = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`^(red+is+|valkeys?)(\+\w+)?([:;]|//)`,                   // redis:/host, redis//host
		`^(//)?[^/\\]*:.*@`,                                      // user:password@host
		`^(//)?([^\\]*@)?[^/\\]*:\d{1,5}(/\d*)?["']?([,;?\s]|$)`, // host:port, a list of them, and what may follow
	}, "|"))
	// hostName is a word with no extension, or a name in a common domain.
	hostName = regexp.MustCompile(`(?i)^[^./\\]+$|^[^/\\]+\.(com|net|org|io|cloud|internal|local|svc)$`)
)

// isRedisURL reports whether state.Open takes a value of --store as Redis.
func isRedisURL(store string) bool { return strings.Contains(store, "://") }

// storeOrDefault returns a value of --store, or the default file if it was not given.
func storeOrDefault(store string) (string, error) {
	if store = strings.TrimSpace(store); store != "" {
		return store, nil
	}
	return disk.StatePath("state.db")
}

// isRedisAddress reports whether a value of --store would be opened as a file, but looks meant for Redis.
func isRedisAddress(store string) bool {
	return !isRedisURL(store) && !plainPath.MatchString(store) && redisAddress.MatchString(store)
}

// checkStore keeps what was meant for Redis from quietly becoming a file. A file
// of that name may hold someone's data by now, so one that exists is still used.
func checkStore(store string, log *slog.Logger) error {
	switch {
	case store == "memory" || isRedisURL(store) || plainPath.MatchString(store):
	case isRedisAddress(store) && !isRegularFile(store):
		return errors.New("--store looks like a Redis address, but does not start with redis://; " +
			"write redis://[user:password@]host:port, or rediss:// for TLS, or ./ before the name of a file")
	case isRedisAddress(store) || hostName.MatchString(store) || net.ParseIP(store) != nil:
		log.Warn("--store is taken as a file in the current folder; for Redis write redis://host:port, and for a file put ./ before its name",
			"store", printableStore(store))
	}
	return nil
}

// printableStore returns a value of --store without what could be a password.
func printableStore(store string) string {
	if !isRedisAddress(store) {
		return withoutSecrets(store)
	}
	return "(a file named like a Redis address)"
}

// storeError names the flag in an error from opening a store, and keeps a password in a file's name out of it.
func storeError(store string, err error) error {
	message := err.Error()
	if isRedisAddress(store) {
		message = strings.ReplaceAll(message, store, printableStore(store))
	}
	return errors.New("--store: " + message)
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
