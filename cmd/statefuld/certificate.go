package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/config"
)

const (
	expiryNotice   = 14 * 24 * time.Hour // how long before a certificate's end the warnings begin
	expiryReminder = 24 * time.Hour      // how often they are repeated
)

// A certificate is the pair of --tls-cert and --tls-key. Each handshake reads the
// files again, which costs less than the handshake itself, and notices a renewal
// however it was made: in place, by a rename, or by swapping a link.
type certificate struct {
	log     *slog.Logger
	current atomic.Pointer[tls.Certificate]

	mu         sync.Mutex // held by the handshake that reads the files
	chain, key pemFile
	problem    string // why the files cannot be used, as last logged
	warned     time.Time
}

func loadCertificate(chainPath, keyPath string, log *slog.Logger) (*certificate, error) {
	c := &certificate{log: log, chain: pemFile{flag: "--tls-cert", path: chainPath}, key: pemFile{flag: "--tls-key", path: keyPath}}
	if _, err := c.load(); err != nil {
		return nil, err
	}
	c.warnOfExpiry(time.Now())
	return c, nil
}

// get is for [tls.Config.GetCertificate]. While one handshake reads the files the
// others go on, so a slow disk holds up only that one.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		c.renew()
		c.warnOfExpiry(time.Now())
	}
	return c.current.Load(), nil
}

// renew keeps the pair in use while the files are missing, half written or do not match.
func (c *certificate) renew() {
	isNew, err := c.load()
	if err != nil {
		if err.Error() != c.problem {
			c.log.Warn("the certificate stays as it was, until its files hold a whole pair", "error", err)
		}
		c.problem = err.Error()
		return
	}
	c.problem = ""
	if isNew {
		c.warned = time.Time{}
		c.log.Info("certificate read again", "expires", c.current.Load().Leaf.NotAfter)
	}
}

// load puts the files' pair in use, unless it is in use already.
func (c *certificate) load() (isNew bool, err error) {
	chain, err := c.chain.read()
	if err != nil {
		return false, err
	}
	key, err := c.key.read()
	if err != nil {
		return false, err
	}
	if c.current.Load() != nil {
		if bytes.Equal(chain, c.chain.inUse) && bytes.Equal(key, c.key.inUse) {
			return false, nil
		}
		// A chain that is cut after its first certificate would load, but clients could not verify it.
		if bytes.Count(chain, []byte("-----BEGIN")) != bytes.Count(chain, []byte("-----END")) {
			return false, errors.New("--tls-cert: the file is cut short")
		}
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return false, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	c.chain.inUse, c.key.inUse = chain, key
	c.current.Store(&pair)
	return true, nil
}

func (c *certificate) warnOfExpiry(now time.Time) {
	switch leaf := c.current.Load().Leaf; {
	case now.Sub(c.warned) < expiryReminder:
		return
	case now.After(leaf.NotAfter):
		c.log.Warn("the certificate of --tls-cert has expired, so clients will refuse it; renew its files", "expired", leaf.NotAfter)
	case now.Before(leaf.NotBefore):
		c.log.Warn("the certificate of --tls-cert is not valid yet, so clients will refuse it; check the clock", "from", leaf.NotBefore)
	case leaf.NotAfter.Sub(now) < expiryNotice:
		c.log.Warn("the certificate of --tls-cert expires soon; renew its files", "expires", leaf.NotAfter)
	default:
		return
	}
	c.warned = now
}

// A pemFile is one of a certificate's two files.
type pemFile struct {
	flag, path string
	inUse      []byte
}

func (f pemFile) read() ([]byte, error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() && f.inUse != nil {
		return f.inUse, nil // A pipe can be read only once.
	}
	text, err := config.ReadText(f.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.flag, err)
	}
	return text, nil
}
