package upstream

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/internal/testkit"
	"github.com/statefuld/statefuld/internal/wire"
)

func newRouter(t testing.TB, r Routes) *Client {
	t.Helper()
	c, err := NewRouter(r)
	testkit.Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// threeProviders has the models a, b and c, each at a provider of that name.
type threeProviders struct {
	Routes
	a, b, c *testkit.Upstream
}

func newThreeProviders(t testing.TB) *threeProviders {
	p := &threeProviders{a: testkit.NewUpstream(t), b: testkit.NewUpstream(t), c: testkit.NewUpstream(t)}
	for i, up := range []*testkit.Upstream{p.a, p.b, p.c} {
		name := string(rune('a' + i))
		p.Providers = append(p.Providers, Provider{Name: name, URL: up.URL, Options: Options{Key: "key-of-" + name}})
		p.Models = append(p.Models, Model{Name: name, Provider: name})
	}
	return p
}

func asking(model string) Request {
	r := request(`{"model":"`+model+`"}`, testkit.User("hi"))
	r.Header = http.Header{"Authorization": {"Bearer key-of-client"}, "Openai-Organization": {"org-of-client"}}
	return r
}

func TestAModelIsFoundByNameAliasOrDefault(t *testing.T) {
	p := newThreeProviders(t)
	p.Models[0].UpstreamModel, p.Models[0].Aliases = "vendor/a-9", []string{"gpt-5"}
	c := newRouter(t, p.Routes)
	for i, name := range []string{"a", "gpt-5"} {
		if follow(c, asking(name)).want(t, 1, ""); p.a.Last().N != i+1 || p.a.Last().Body.Get("model").Str() != "vendor/a-9" {
			t.Errorf("%s led to %s", name, p.a.Last().Body)
		}
	}
	unknown := follow(c, asking("A"))
	if unknown.wantError(t, 0, "The models are: a, b, c."); !isError(unknown.err, http.StatusNotFound, "model_not_found") {
		t.Errorf("got %+v", unknown.err)
	}

	p.Providers[2].Default = true
	if follow(newRouter(t, p.Routes), asking("A")).want(t, 1, ""); p.c.Last().Body.Get("model").Str() != "A" {
		t.Errorf("the default provider got %s", p.c.Last().Body)
	}
}

func isError(err error, status int, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status && e.Code == code
}

func TestAModelAddsToItsProvidersRewrites(t *testing.T) {
	p := newThreeProviders(t)
	p.Providers[0].Options.SetFields = []byte(`{"seed":1,"top_k":2}`)
	p.Models[0].SetFields, p.Models[0].InputModalities, p.Models[0].Efforts = []byte(`{"top_k":3}`), []string{"text"}, []string{"low", "high"}
	p.Models[1].Provider = "a"
	c := newRouter(t, p.Routes)

	follow(c, request(`{"model":"a","reasoning":{"effort":"xhigh"}}`, picture("look")))
	if body := p.a.Last().Body; body.Get("seed").Count() != 1 || body.Get("top_k").Count() != 3 ||
		body.Get("reasoning", "effort").Str() != "high" || strings.Contains(string(body), "input_image") {
		t.Errorf("a got %s", body)
	}
	follow(c, request(`{"model":"b","reasoning":{"effort":"xhigh"}}`, picture("look"))).want(t, 1, "")
	if body := p.a.Last().Body; body.Get("top_k").Count() != 2 || !strings.Contains(string(body), "input_image") {
		t.Errorf("b got %s", body)
	}
}

func TestEachMistakeInRoutesIsPlaced(t *testing.T) {
	for want, spoil := range map[string]func(p []Provider, m []Model){
		"Providers[1].Name: an upstream needs":          func(p []Provider, _ []Model) { p[1].Name = "" },
		"Providers[1].Name: another":                    func(p []Provider, _ []Model) { p[1].Name = "a" },
		"Providers[2].URL":                              func(p []Provider, _ []Model) { p[2].URL = "ftp://127.0.0.1" },
		"Providers[0].API":                              func(p []Provider, _ []Model) { p[0].Options.API = "grpc" },
		"Providers[0].Profile":                          func(p []Provider, _ []Model) { p[0].Options.Profile = "nobody" },
		"Providers[0].SetFields":                        func(p []Provider, _ []Model) { p[0].Options.SetFields = []byte("[]") },
		"Providers[2].Default":                          func(p []Provider, _ []Model) { p[0].Default, p[2].Default = true, true },
		"Providers[1].PassClientKey: this":              func(p []Provider, _ []Model) { p[1].PassClientKey = true },
		`Providers[1].PassClientKey: "a" gets`:          func(p []Provider, _ []Model) { passClientKey(&p[0]); passClientKey(&p[1]) },
		"Providers[1].Profile: no such profile: a link": func(p []Provider, _ []Model) { p[1].Options = Options{API: "websocket", Profile: "plain"} },
		"Providers[1].PassFields":                       func(p []Provider, _ []Model) { p[1].Options = Options{API: "websocket", PassFields: []string{"seed"}} },
		"Providers[1].DropFields":                       func(p []Provider, _ []Model) { p[1].Options = Options{API: "websocket", DropFields: []string{"seed"}} },
		"Models[2].SetFields":                           func(p []Provider, m []Model) { p[2].Options.API, m[2].SetFields = "websocket", []byte(`{"seed":1}`) },
		"Models[2].Adapt":                               func(p []Provider, m []Model) { p[2].Options.API, m[2].Adapt = "websocket", []string{"text_only"} },
		"Models[0].Name: a model needs":                 func(_ []Provider, m []Model) { m[0].Name = "" },
		`Models[1].Name: "b" names the model "a"`:       func(_ []Provider, m []Model) { m[0].Aliases = []string{"b"} },
		"Models[2].Aliases":                             func(_ []Provider, m []Model) { m[2].Aliases = []string{"a"} },
		"Models[1].Provider":                            func(_ []Provider, m []Model) { m[1].Provider = "d" },
		"Models[1].Adapt":                               func(_ []Provider, m []Model) { m[1].Adapt = []string{"magic"} },
		"Models[0].Fallback: no model":                  func(_ []Provider, m []Model) { m[0].Fallback = []string{"c", "d"} },
		`Models[0].Fallback: the model "a" would`:       func(_ []Provider, m []Model) { m[0].Fallback = []string{"a"} },
		`Models[0].Fallback: the model "b" would`:       func(_ []Provider, m []Model) { m[0].Fallback = []string{"b", "b"} },
	} {
		p := newThreeProviders(t)
		spoil(p.Providers, p.Models)
		_, err := NewRouter(p.Routes)
		if mistake, ok := errors.AsType[*RouteError](err); !ok || !strings.HasPrefix(mistake.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func passClientKey(p *Provider) { p.Options.Key, p.PassClientKey = "", true }

func wantAccount(t *testing.T, up *testkit.Upstream, authorization, organization string) {
	t.Helper()
	if h := up.Last().Header; h.Get("Authorization") != authorization || h.Get("Openai-Organization") != organization {
		t.Errorf("got the headers %v, want %q and %q", h, authorization, organization)
	}
}

func TestKeysStayWithTheirProviderThroughFallback(t *testing.T) {
	p := newThreeProviders(t)
	passClientKey(&p.Providers[0])
	p.Providers[2].Options.Key, p.Models[0].Fallback = "", []string{"b", "c"}
	p.a.Always(testkit.Refuse(http.StatusBadGateway, "down"))
	p.b.Always(testkit.Refuse(http.StatusBadGateway, "down"))
	follow(newRouter(t, p.Routes), asking("a")).want(t, 3, "")
	wantAccount(t, p.a, "Bearer key-of-client", "org-of-client")
	wantAccount(t, p.b, "Bearer key-of-b", "")
	wantAccount(t, p.c, "", "")
}

func TestAPlanThatHasBegunIgnoresAReload(t *testing.T) {
	p := newThreeProviders(t)
	c := newRouter(t, p.Routes)
	r := asking("a")
	r.ContextFor = func(Recipient) []wire.Item { // By now the request has chosen its model.
		p.Providers[0].URL, p.Providers[0].Options.Key = p.c.URL, "new-key"
		testkit.Must(t, c.Reload(p.Routes))
		return r.Context
	}
	follow(c, r).want(t, 1, "")
	wantAccount(t, p.a, "Bearer key-of-a", "")
	follow(c, asking("a")).want(t, 1, "")
	wantAccount(t, p.c, "Bearer new-key", "")
}

func TestAReloadKeepsTheLessonsOfUnchangedProviders(t *testing.T) {
	p := newThreeProviders(t)
	p.Providers[0].Options.API, p.Providers[0].Options.Advise, p.Models[0].Name = "chat", func(*Error) string { return "" }, "m"
	var log strings.Builder
	p.Providers[0].Options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	enforce(p.a, 0, ruleFor("alternate_roles"))
	c := newRouter(t, p.Routes)
	if follow(c, demanding).want(t, 2, "alternate_roles"); !strings.Contains(log.String(), "upstream=a adaptation=alternate_roles") {
		t.Errorf("the log does not say whose lesson it is: %s", &log)
	}

	p.Providers[1].Options.Key = "another"
	testkit.Must(t, c.Reload(p.Routes))
	follow(c, demanding).want(t, 1, "alternate_roles")

	p.Providers[0].Options.Key = "another"
	testkit.Must(t, c.Reload(p.Routes))
	follow(c, demanding).want(t, 2, "alternate_roles")
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	p := newThreeProviders(t)
	c := newRouter(t, p.Routes)
	p.Providers[0].URL, p.Models[2].Provider = p.b.URL, "nobody"
	if c.Reload(p.Routes) == nil {
		t.Error("a model without a provider was loaded")
	}
	if follow(c, asking("a")).want(t, 1, ""); p.a.Last().N != 1 {
		t.Error("the route has changed")
	}

}
