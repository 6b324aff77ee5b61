//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestRenewedCertificateIsServed(t *testing.T) {
	t.Parallel()
	oldCert, _, oldRoots := testkit.Certificate(t)
	newCert, _, newRoots := testkit.Certificate(t)
	live := filepath.Join(t.TempDir(), "live")
	cert, key := filepath.Join(live, "cert.pem"), filepath.Join(live, "key.pem")
	testkit.Must(t, os.Symlink(filepath.Dir(oldCert), live))
	s := startServer(t, "--upstream", "demo", "--tls-cert", cert, "--tls-key", key)
	wantServed := func(when string, roots *x509.CertPool) {
		t.Helper()
		conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(t.Context(), "tcp", s.Addr)
		if err != nil {
			t.Fatalf("%s: %v", when, err)
		}
		testkit.Must(t, conn.Close())
	}

	renewedCert, renewedKey, renewedRoots := testkit.Certificate(t)
	whole := readDoc(t, renewedCert)
	writeFile(t, cert, whole)
	wantServed("with the old key", oldRoots)
	wantServed("once more", oldRoots)
	if n := strings.Count(s.Log(), "stays as it was"); n != 1 {
		t.Errorf("%d warnings: %s", n, s.Log())
	}
	writeFile(t, cert, whole+whole[:100])
	writeFile(t, key, readDoc(t, renewedKey))
	wantServed("with half a chain", oldRoots)
	writeFile(t, cert, whole)
	wantServed("after a renewal in place", renewedRoots)

	testkit.Must(t, os.Remove(live))
	wantServed("with no files", renewedRoots)
	testkit.Must(t, os.Symlink(filepath.Dir(newCert), live))
	wantServed("after the link was swapped", newRoots)
}

func TestKeyFromAPipeIsReadOnce(t *testing.T) {
	cert, key, _ := testkit.Certificate(t)
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	defer r.Close()
	fmt.Fprint(w, readDoc(t, key))
	testkit.Must(t, w.Close())
	c, err := loadCertificate(cert, fmt.Sprint("/dev/fd/", r.Fd()), slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	if isNew, err := c.load(); isNew || err != nil {
		t.Errorf("the second time: %v, %v", isNew, err)
	}
}

func TestCertificateExpiry(t *testing.T) {
	const day = 24 * time.Hour
	var log strings.Builder
	start := time.Now()
	c := &certificate{log: slog.New(slog.NewTextHandler(&log, nil))}
	c.current.Store(&tls.Certificate{Leaf: &x509.Certificate{NotBefore: start, NotAfter: start.Add(90 * day)}})
	for _, step := range []struct {
		age  time.Duration
		want string
	}{{-day, "not valid yet"}, {70 * day, ""}, {80 * day, "expires soon"}, {80*day + time.Hour, ""}, {91 * day, "has expired"}} {
		log.Reset()
		c.warnOfExpiry(start.Add(step.age))
		if !strings.Contains(log.String(), step.want) || step.want == "" && log.Len() > 0 {
			t.Errorf("after %v: %s", step.age, &log)
		}
	}
}
