package web

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// Nothing is dialled here: check only looks at an address.
func TestGuardAllowsOnlyPublicAddressesAndExceptions(t *testing.T) {
	g := newEngine(t, Config{AllowPrivate: []string{" 10.1.0.0/16\r", "", "Wiki.Corp.:8080", "http://192.168.0.9:81/docs", "[fd00::1]:82", "fd00::2", "nas/"}}).guard
	for _, c := range []struct {
		host, at string
		allowed  bool
	}{
		{"a", "1.2.3.4:8443", true}, {"a", "[2600::1]:443", true}, {"a", "[64:ff9b::102:304]:80", true}, {"a", "[::ffff:1.2.3.4]:80", true},
		{"a", "127.0.0.1:80", false}, {"a", "0.0.0.0:80", false}, {"a", "169.254.1.1:80", false}, {"a", "100.64.0.1:80", false}, {"", "10.2.0.1:80", false},
		{"a", "[::1]:80", false}, {"a", "[::ffff:127.0.0.1]:80", false}, {"a", "[64:ff9b::a00:1]:80", false}, {"a", "[fe80::1%eth0]:80", false},
		{"a", "10.1.2.3:80", true}, {"WIKI.corp", "10.9.9.9:8080", true}, {"wiki.corp", "10.9.9.9:80", false}, {"x.wiki.corp", "10.9.9.9:8080", false},
		{"a", "192.168.0.9:81", true}, {"a", "192.168.0.9:80", false}, {"a", "[fd00::1]:82", true}, {"a", "[fd00::2]:1", true}, {"nas", "10.9.9.9:1", true},
	} {
		if err := g.check(c.host, netip.MustParseAddrPort(c.at)); (err == nil) != c.allowed {
			t.Errorf("%s at %s: %v", c.host, c.at, err)
		}
	}
}

func get(t *testing.T, client *http.Client, link string) error {
	t.Helper()
	response, err := client.Get(link)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestClientChecksEachDial(t *testing.T) {
	private, allowed := newSite(t, text("text/plain", "PRIVATE")), newSite(t, text("text/plain", "fine"))
	e := newEngine(t, Config{AllowPrivate: []string{allowed.URL}})
	for _, link := range []string{private.URL, strings.Replace(private.URL, "127.0.0.1", "localhost", 1), allowed.URL + "?to=" + private.URL} {
		if refused, ok := errors.AsType[*RefusedError](get(t, e.Client(false), link)); !ok || !strings.Contains(e.explain(refused).Error(), "allow_private") || private.count("") > 0 {
			t.Errorf("%s: %v", link, refused)
		}
	}
	if err := get(t, e.Client(true), allowed.URL+"?key=SECRET&to="+private.URL); err != nil || private.count("") != 1 || private.count("SECRET") > 0 {
		t.Errorf("%v; %q", err, private.asked)
	}
}

func TestGuardResolvesBeforeAProxy(t *testing.T) {
	proxy, e := newSite(t, text("text/plain", "fine")), newEngine(t, Config{})
	e.guard.proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	e.guard.proxied.Proxy = e.guard.proxy
	public := netip.MustParseAddr("1.2.3.4") // only the mock proxy is dialled
	e.guard.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "unknown.test" {
			return nil, errors.New("no such host")
		}
		return map[string][]netip.Addr{"public.test": {public}, "mixed.test": {public, netip.MustParseAddr("10.0.0.1")}}[host], nil
	}
	for host, want := range map[string]bool{"public.test": true, "mixed.test": false, "unknown.test": false} {
		if err := get(t, e.Client(false), "http://"+host); (err == nil) != want || (proxy.count(host) == 1) != want {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestNewNamesTheWrongField(t *testing.T) {
	for field, configs := range map[string][]Config{
		"Service":      {{Service: "bing"}},
		"URL":          {{Service: "searxng"}, {Service: "searxng", URL: "SECRET:80"}},
		"Key":          {{Service: "brave"}, {Service: "tavily", Key: " \n"}, {Service: "exa", Key: "SECRET\nb"}},
		"AllowPrivate": {{AllowPrivate: []string{"10.0.0.0/33"}}, {AllowPrivate: []string{"a:0"}}, {AllowPrivate: []string{"*"}}},
	} {
		for _, config := range configs {
			_, err := New(config)
			if wrong, ok := errors.AsType[*ConfigError](err); !ok || wrong.Field != field || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%+v: %v", config, err)
			}
		}
	}
	if e := newEngine(t, Config{}); e.CanSearch() || e.Runs("web_search") || e.Check(t.Context()) == nil {
		t.Error("it searches with no service")
	}
}
