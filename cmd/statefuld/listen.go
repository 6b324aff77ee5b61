package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
)

func (c *serveCmd) listen(ctx context.Context, log *slog.Logger) (net.Listener, error) {
	certificate, err := c.certificate(log)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--listen: %w", explainListen(ctx, err))
	case certificate == nil:
		return listener, nil
	}
	// HTTP/1.1 alone, because a client that chose HTTP/2 could not upgrade.
	return tls.NewListener(listener, &tls.Config{GetCertificate: certificate.get, NextProtos: []string{"http/1.1"}}), nil
}

// certificate returns that of --tls-cert, or nil for plain HTTP.
func (c *serveCmd) certificate(log *slog.Logger) (*certificate, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	return loadCertificate(c.TLSCert, c.TLSKey, log)
}

func (c *serveCmd) listensOnLoopback() bool {
	host, _, _ := net.SplitHostPort(c.Listen) // check reports an address that does not parse.
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// addressInUseOnWindows is WSAEADDRINUSE, which Go does not match with EADDRINUSE.
const addressInUseOnWindows = syscall.Errno(10048)

// explainListen says who has a port that is taken. It asks only after that
// error, which shows that the address is one of this machine's own.
func explainListen(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*net.OpError](err)
	if !ok || !errors.Is(err, syscall.EADDRINUSE) && !errors.Is(err, addressInUseOnWindows) {
		return err
	}
	if addr := failed.Addr.String(); isStatefuld(ctx, "http", addr) || isStatefuld(ctx, "https", addr) {
		return fmt.Errorf("a statefuld is already running on %s; use that one, stop it, or choose another port", addr)
	}
	return fmt.Errorf("%w; stop the program that has the port, or choose another", err)
}

// isStatefuld asks addr for its health, through no proxy, and follows no redirect.
func isStatefuld(ctx context.Context, scheme, addr string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	health := url.URL{Scheme: scheme, Host: addr, Path: "/healthz"}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, health.String(), nil)
	if err != nil {
		return false
	}
	transport := &http.Transport{
		DisableKeepAlives: true, TLSHandshakeTimeout: time.Second,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // Nothing secret is sent, and the reply only words an error.
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, 16))
	return err == nil && string(body) == "ok\n" && strings.HasPrefix(reply.Header.Get("X-Request-Id"), "req_")
}
