package state

import "github.com/statefuld/statefuld/state/internal/kv"

// CheckRedisURL returns the error that [Open] would for a malformed URL. It sends Redis nothing.
func CheckRedisURL(url string) error {
	backend, err := kv.OpenRedis(url)
	if err != nil {
		return err
	}
	return backend.Close()
}
