package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/internal/testkit"
)

func runDoctor(t *testing.T, url string) (report doctor.Report, verdicts string) {
	t.Helper()
	out, log, err := command(t, "doctor", url, "--model", "m", "--json")
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal([]byte(out), &report))
	if !strings.Contains(log, "small model calls") {
		t.Errorf("it announced %q", log)
	}
	for _, check := range report.Checks {
		verdicts += string(check.Verdict[:1])
	}
	return report, verdicts
}

// The tiny model only plays its fixed answer, so nothing that needs a word back can pass.
func TestDoctorOnLlamaServer(t *testing.T) {
	t.Parallel()
	before, verdicts := runDoctor(t, startLlama(t, "tiny-think.gguf"))
	if verdicts != "yiynnnnninin" || len(before.Repairs) == 0 {
		t.Errorf("got %s:\n%s", verdicts, before.Text())
	}
	flags := strings.Fields(strings.TrimPrefix(before.Command, "statefuld serve"))
	after, verdicts := runDoctor(t, startServer(t, flags...).URL)
	if verdicts != "yiyiiyiiiiii" || len(after.Repairs) > 0 || strings.Contains(after.Text(), "failed with") {
		t.Errorf("behind statefuld got %s:\n%s", verdicts, after.Text())
	}
}

// llama-server speaks all three APIs, so a proxy shows doctor only its Messages route.
func TestDoctorOnLlamaServersMessagesRoute(t *testing.T) {
	t.Parallel()
	llama, err := url.Parse(strings.TrimSuffix(startLlama(t, "tiny-think.gguf"), "/v1"))
	testkit.Must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/v1/messages", httputil.NewSingleHostReverseProxy(llama))
	proxy := httptest.NewServer(mux)
	defer proxy.Close()
	before, verdicts := runDoctor(t, proxy.URL)
	if verdicts[:3] != "niy" || before.Command != "statefuld serve --upstream "+proxy.URL+" --upstream-api messages" {
		t.Fatalf("got %s:\n%s", verdicts, before.Text())
	}
	flags := strings.Fields(strings.TrimPrefix(before.Command, "statefuld serve"))
	if after, verdicts := runDoctor(t, startServer(t, flags...).URL); verdicts[:3] != "yiy" || len(after.Repairs) > 0 {
		t.Errorf("behind statefuld got %s:\n%s", verdicts, after.Text())
	}
}

func TestDoctorTakesItsKeyFromTheEnvironment(t *testing.T) {
	up := testkit.NewUpstream(t)
	up.Always(testkit.Refuse(http.StatusUnauthorized, "no"))
	t.Setenv("OPENAI_API_KEY", "sk-openai")
	t.Setenv("STATEFULD_UPSTREAM_KEY", "")
	for _, c := range []struct{ provider, flags, sent, says string }{
		{"", "", "", "none was sent: set PROVIDER_API_KEY"},
		{" sk-provider\r\n", "", "Bearer sk-provider", "came from PROVIDER_API_KEY"},
		{"sk-provider", "--key-env OPENAI_API_KEY", "Bearer sk-openai", "came from OPENAI_API_KEY"},
	} {
		t.Setenv("PROVIDER_API_KEY", c.provider)
		_, _, err := command(t, append([]string{"doctor", up.URL, "--model", "m"}, strings.Fields(c.flags)...)...)
		if sent := up.Last().Header.Get("Authorization"); err == nil || !strings.Contains(err.Error(), c.says) || sent != c.sent {
			t.Errorf("%+v: sent %q, and got %v", c, sent, err)
		}
	}
}
