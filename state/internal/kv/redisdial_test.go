package kv

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/statefuld/statefuld/internal/testkit"
)

// These start nodes that announce themselves as 127.0.0.1, and return a URL that says localhost.

func tlsCluster(t *testing.T, flags []string) string {
	port := portOf(testkit.FreeAddr(t))
	node := testkit.NewRedis(t, append(flags, "--tls-port", port, "--tls-cluster", "yes", "--cluster-enabled", "yes",
		"--cluster-port", portOf(testkit.FreeAddr(t)), "--cluster-announce-ip", "127.0.0.1")...)
	node.CLI("cluster", "addslotsrange", "0", "16383")
	node.Await("cluster_state:ok", "cluster", "info")
	return "rediss+cluster://localhost:" + port
}

func tlsSentinel(t *testing.T, flags []string) string {
	master, port := testkit.FreeAddr(t), portOf(testkit.FreeAddr(t))
	testkit.NewRedis(t, append(flags, "--tls-port", portOf(master))...)
	testkit.NewWatcher(t, master, append(flags, "--tls-port", port, "--tls-replication", "yes")...)
	return "rediss+sentinel://localhost:" + port + "?master_name=main"
}

// trust makes a certificate the only root of a back end that has not connected yet.
func trust(t *testing.T, b Backend, certFile string) {
	var config *tls.Config
	switch client := b.(remote).client.(type) {
	case *redis.ClusterClient:
		config = client.Options().TLSConfig
	case *sentinelClient:
		config = client.Options().TLSConfig
	}
	config.RootCAs = rootsOf(t, certFile)
}

func rootsOf(t *testing.T, certFile string) *x509.CertPool {
	cert, err := os.ReadFile(certFile)
	testkit.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return roots
}

func TestNodeCertificates(t *testing.T) {
	t.Parallel()
	for mode, start := range map[string]func(*testing.T, []string) string{"cluster": tlsCluster, "sentinel": tlsSentinel} {
		for name, c := range map[string]struct {
			host              string
			trusted, accepted bool
		}{
			"names the URL's host": {"localhost", true, true},
			"names the node":       {"127.0.0.1", true, true},
			"names another host":   {"elsewhere.invalid", true, false},
			"is not trusted":       {"localhost", false, false},
		} {
			t.Run(mode+" "+name, func(t *testing.T) {
				t.Parallel()
				certFile, flags := testkit.RedisTLS(t, c.host)
				url := start(t, flags)
				if c.host == "127.0.0.1" { // the node in the URL must be named too
					url = strings.Replace(url, "localhost", c.host, 1)
				}
				b := openRedis(t, url)
				if c.trusted {
					trust(t, b, certFile)
				}
				err := probe(t, b)
				if c.accepted && err != nil || !c.accepted && !Misconfigured(err) {
					t.Errorf("the probe gave %v", err)
				}
			})
		}
	}
}

func TestCertificateMayNameANodeOutsideTheURL(t *testing.T) {
	t.Parallel()
	certFile, flags := testkit.RedisTLS(t, "127.0.0.1")
	addr := testkit.FreeAddr(t)
	testkit.NewRedis(t, append(flags, "--tls-port", portOf(addr))...)
	conn, err := nodeDialer(&tls.Config{RootCAs: rootsOf(t, certFile)}, []string{"localhost:1"})(t.Context(), "tcp", addr)
	testkit.Must(t, err)
	testkit.Must(t, conn.Close())
}
