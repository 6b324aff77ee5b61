package kv

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
)

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// nodeDialer dials the nodes of a Cluster or a Sentinel group, whose addresses we
// learn from other nodes. A node's certificate must name either the node or, as
// those of managed services do, a host in the URL. Without a config there is no TLS.
func nodeDialer(config *tls.Config, urlAddrs []string) dialer {
	tcp := &net.Dialer{Timeout: dialTimeout}
	if config == nil {
		return tcp.DialContext
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		dialAs := func(host string) (net.Conn, error) {
			named := config.Clone()
			named.ServerName = host
			return (&tls.Dialer{NetDialer: tcp, Config: named}).DialContext(ctx, network, addr)
		}
		conn, err := dialAs(hostOf(addr))
		if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
			for _, urlAddr := range urlAddrs {
				if mismatch.Certificate.VerifyHostname(hostOf(urlAddr)) == nil {
					return dialAs(hostOf(urlAddr))
				}
			}
		}
		return conn, err
	}
}

func hostOf(addr string) string {
	host, _, _ := net.SplitHostPort(addr) // a bad address fails when it is dialled
	return host
}
