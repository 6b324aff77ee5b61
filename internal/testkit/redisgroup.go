package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// NewClusterNodes starts a cluster of three masters with further flags. A node
// counts as failed after a second of silence.
func NewClusterNodes(t testing.TB, flags ...string) []*Redis {
	t.Helper()
	nodes := []*Redis{newClusterNode(t, flags), newClusterNode(t, flags), newClusterNode(t, flags)}
	nodes[0].CLI("--cluster", "create", nodes[0].Addr, nodes[1].Addr, nodes[2].Addr, "--cluster-yes")
	for _, node := range nodes {
		node.Await("cluster_state:ok", "cluster", "info")
	}
	return nodes
}

func newClusterNode(t testing.TB, flags []string) *Redis {
	t.Helper()
	cluster := []string{"--cluster-enabled", "yes", "--cluster-port", portOf(FreeAddr(t)), "--cluster-node-timeout", "1000", "--repl-ping-replica-period", "1"}
	return NewRedis(t, append(cluster, flags...)...)
}

// AddClusterReplica gives the first master a replica, and waits until it could take over.
func AddClusterReplica(t testing.TB, masters []*Redis) *Redis {
	t.Helper()
	replica, id := newClusterNode(t, nil), masters[0].CLI("cluster", "myid")
	for _, master := range masters {
		replica.CLI("cluster", "meet", "127.0.0.1", portOf(master.Addr), strings.Fields(master.CLI("config", "get", "cluster-port"))[1])
	}
	replica.Await("OK", "cluster", "replicate", id)
	replica.Await("master_link_status:up", "info", "replication")
	for _, master := range masters {
		master.Await("slave "+id, "cluster", "nodes")
	}
	return replica
}

// Await repeats a command until its output contains want.
func (r *Redis) Await(want string, command ...string) {
	r.t.Helper()
	Eventually(r.t, fmt.Sprintf("%v says %q", command, want), func() bool { return strings.Contains(r.CLI(command...), want) })
}

// NewWatcher starts a sentinel with further flags. It watches the master at addr
// under the name "main", and can promote a replica when told to.
func NewWatcher(t testing.TB, masterAddr string, flags ...string) *Redis {
	t.Helper()
	addr, config := FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	Must(t, os.WriteFile(config, fmt.Appendf(nil, "bind 127.0.0.1\nport %s\nsentinel monitor main 127.0.0.1 %s 2\n", portOf(addr), portOf(masterAddr)), 0o600))
	argv := slices.Concat([]string{Program(t, "redis-server"), config, "--sentinel"}, flags)
	return &Redis{Process: NewProcess(t, addr, argv...).Start()}
}

// RedisTLS makes a self-signed certificate for one host name or IP address. It
// returns its file, and the flags with which a server presents it.
func RedisTLS(t testing.TB, host string) (certFile string, flags []string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = host
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	Must(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)

	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	Must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	Must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600))
	return certFile, []string{"--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-ca-cert-file", certFile, "--tls-auth-clients", "no"}
}
