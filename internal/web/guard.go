package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"

	"github.com/statefuld/statefuld/internal/baseurl"
)

const maxRedirects = 5

// A RefusedError says that an address is private, and that nothing was sent to it.
type RefusedError struct {
	Address string // HOST:PORT, as the URL has it
}

func (e *RefusedError) Error() string {
	return e.Address + " is not a public address"
}

var (
	errScheme    = ruleError("only http and https URLs can be opened")
	errRedirects = ruleError(fmt.Sprintf("it redirects more than %d times", maxRedirects))

	publicAddresses = ssrf.New()
	hostName        = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
)

// An exception is a private place that the operator allows: a name or a range of addresses.
type exception struct {
	name      string
	addresses netip.Prefix
	port      uint16 // 0 for any
}

// parseException reads HOST, HOST:PORT or a CIDR. It also takes a server's URL, as people paste one.
func parseException(text string) (exception, error) {
	if addresses, err := netip.ParsePrefix(text); err == nil {
		return exception{addresses: addresses}, nil
	}
	bad := fmt.Errorf("%q is not HOST, HOST:PORT or a range such as 10.0.0.0/8", text)
	host := strings.TrimRight(text, "/")
	if u, err := url.Parse(text); err == nil && isHTTP(u) {
		host = u.Host
	}
	var allowed exception
	if name, port, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return exception{}, bad
		}
		host, allowed.port = name, uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		address = address.Unmap()
		allowed.addresses = netip.PrefixFrom(address, address.BitLen())
		return allowed, nil
	}
	if allowed.name = canonicalHost(host); !hostName.MatchString(allowed.name) {
		return exception{}, bad
	}
	return allowed, nil
}

// canonicalHost gives all spellings of one name the same form, which is the one that is dialled.
func canonicalHost(host string) string {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.TrimRight(strings.ToLower(host), ".")
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// A guard is a transport that reaches only public addresses, and its exceptions.
type guard struct {
	exceptions      []exception
	proxy           func(*http.Request) (*url.URL, error)
	resolve         func(ctx context.Context, network, host string) ([]netip.Addr, error)
	direct, proxied *http.Transport
}

func newGuard(exceptions []exception) *guard {
	g := &guard{exceptions: exceptions, proxy: http.ProxyFromEnvironment, resolve: net.DefaultResolver.LookupNetIP}
	g.direct, g.proxied = newTransport(), newTransport()
	g.direct.Proxy, g.direct.DialContext = nil, g.dial
	return g
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConns: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 256 << 10,
	}
}

// check decides whether a host may be reached at one of its addresses.
func (g *guard) check(host string, at netip.AddrPort) error {
	address, name := at.Addr().Unmap().WithZone(""), canonicalHost(host)
	if ssrf.IPv6NAT64Prefix.Contains(address) { // a network without IPv4 reaches it through these
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if publicAddresses.SafeAddr(address) == nil || slices.ContainsFunc(g.exceptions, func(e exception) bool {
		return (e.port == 0 || e.port == at.Port()) && (e.name != "" && e.name == name || e.addresses.Contains(address))
	}) {
		return nil
	}
	return &RefusedError{net.JoinHostPort(host, strconv.Itoa(int(at.Port())))}
}

// dial checks the very address that the socket is about to use, so a name cannot change its address after the check.
func (g *guard) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		at, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.check(host, at)
	}}
	return dialer.DialContext(ctx, network, hostPort)
}

// checkAll stands in for dial's check where a proxy dials for us. The proxy may take any address of the host.
func (g *guard) checkAll(ctx context.Context, u *url.URL) error {
	port, err := strconv.ParseUint(baseurl.Port(u), 10, 16)
	if err != nil {
		return ruleError("the URL's port is not valid")
	}
	addresses, err := g.resolve(ctx, "ip", canonicalHost(u.Hostname()))
	if err != nil {
		return err
	}
	for _, address := range addresses {
		if err := g.check(u.Hostname(), netip.AddrPortFrom(address, uint16(port))); err != nil {
			return err
		}
	}
	return nil
}

// RoundTrip sees the first request and each redirect.
func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := g.proxy(request)
	if err == nil && proxy == nil {
		return g.direct.RoundTrip(request)
	}
	if err == nil {
		err = g.checkAll(request.Context(), request.URL)
	}
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return g.proxied.RoundTrip(request)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // the URL before may have a secret in its query
	switch {
	case !isHTTP(next.URL):
		return errScheme
	case len(via) > maxRedirects:
		return errRedirects
	}
	return nil
}
