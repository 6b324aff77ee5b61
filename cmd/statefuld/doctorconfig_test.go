package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/doctor"
	"github.com/statefuld/statefuld/internal/testkit"
)

func doctorConfig(t *testing.T, format string, args ...any) string {
	path := filepath.Join(t.TempDir(), "config.toml")
	testkit.Must(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func answering(t *testing.T, reply testkit.Reply) *testkit.Upstream {
	up := testkit.NewUpstream(t)
	up.Always(reply)
	return up
}

// refusingField is a Chat upstream that answers unless the request has this field.
func refusingField(name, words string) testkit.Reply {
	return func(w http.ResponseWriter, r testkit.Request) {
		if r.Body.Get(name) != nil {
			testkit.Refuse(http.StatusBadRequest, words)(w, r)
		} else {
			testkit.Stream(testkit.Chunk(`{"content":"OK"}`), testkit.Finish("stop"), "[DONE]")(w, r)
		}
	}
}

func TestDoctorTriesEachModelByItself(t *testing.T) {
	good := answering(t, testkit.Say("OK"))
	path := doctorConfig(t, `upstream = [
		{name = "good", url = %q},
		{name = "busy", url = %q},
		{name = "fussy", url = %q, api = "chat"},
		{name = "capped", url = %q},
		{name = "away", url = %q},
	]
	model = [
		{name = "one", upstream = "busy", fallback = ["two"]},
		{name = "two", upstream = "good", upstream_model = "real-two"},
		{name = "three", upstream = "fussy"},
		{name = "four", upstream = "capped"},
		{name = "five", upstream = "away"},
	]`, good.URL, answering(t, testkit.Refuse(503, "Too\nbusy \x1b[2J")).URL,
		answering(t, refusingField("max_tokens", "use max_completion_tokens")).URL,
		answering(t, func(w http.ResponseWriter, r testkit.Request) {
			if r.Body.Get("max_output_tokens") != nil {
				testkit.Refuse(http.StatusBadRequest, "Unsupported parameter: max_output_tokens")(w, r)
			} else {
				testkit.Say("OK")(w, r)
			}
		}).URL, "http://"+testkit.FreeAddr(t))

	out, _, err := command(t, "doctor", "--config", path)
	want := regexp.MustCompile(`^MODEL +UPSTREAM +RESULT +TIME
one +busy +failed +[\d.]+s  503 "Too.*busy.*"
two +good +answered +[\d.]+s
three +fussy +answered +[\d.]+s  adapted: token_limit_name
four +capped +answered +[\d.]+s
five +away +failed +[\d.]+s  no answer: .+
$`)
	if err == nil || err.Error() != "2 of 5 models failed" || !want.MatchString(out) || strings.Contains(out, "\x1b") {
		t.Errorf("got %v:\n%s", err, out)
	}
	if sent := good.Last().Body; sent.Get("model").Str() != "real-two" || sent.Get("max_output_tokens") == nil {
		t.Errorf("it sent %s", sent)
	}

	out, _, err = command(t, "doctor", "--config", path, "--json")
	var report doctor.ModelsReport
	testkit.Must(t, json.Unmarshal([]byte(out), &report))
	if err == nil || len(report.Models) != 5 || report.Failed() != 2 || !strings.Contains(report.Models[0].Error, "busy") || strings.Contains(out, "null") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func TestDoctorSendsItsKeyOnlyWhereClientKeysGo(t *testing.T) {
	quotesKey := func(w http.ResponseWriter, r testkit.Request) {
		testkit.Refuse(http.StatusUnauthorized, "no: "+r.Header.Get("Authorization"))(w, r)
	}
	passing, keyed, open := answering(t, quotesKey), answering(t, quotesKey), answering(t, quotesKey)
	t.Setenv("PROVIDER_API_KEY", "HIDDEN-of-doctor")
	t.Setenv("KEYED_KEY", "HIDDEN-of-the-file")
	out, _, err := command(t, "doctor", "--config", doctorConfig(t, `upstream = [
		{name = "passing", url = %q, pass_client_key = true},
		{name = "keyed", url = %q, key_env = "KEYED_KEY"},
		{name = "open", url = %q},
	]
	model = [{name = "a", upstream = "passing"}, {name = "b", upstream = "keyed"}, {name = "c", upstream = "open"}]`, passing.URL, keyed.URL, open.URL))
	if err == nil || !strings.Contains(err.Error(), "it came from PROVIDER_API_KEY") || strings.Contains(out, "HIDDEN") {
		t.Errorf("got %v:\n%s", err, out)
	}
	for up, want := range map[*testkit.Upstream]string{passing: "Bearer HIDDEN-of-doctor", keyed: "Bearer HIDDEN-of-the-file", open: ""} {
		if got := up.Last().Header.Get("Authorization"); got != want {
			t.Errorf("an upstream got %q, want %q", got, want)
		}
	}
}

func TestDoctorCommandLines(t *testing.T) {
	url := answering(t, testkit.Say("OK")).URL
	listed := doctorConfig(t, `upstream = [{name = "u", url = %q}]
	model = [{name = "first", upstream = "u"}, {name = "second", upstream = "u", aliases = ["2"]}]`, url)
	unlisted := doctorConfig(t, `upstream = [{name = "u", url = %q, default = true}]`, url)
	for _, c := range []struct {
		args         []string
		tried, fails string
	}{
		{[]string{"--config", listed}, "first second", ""},
		{[]string{"--config", listed, "--model", "2"}, "second", ""},
		{[]string{"--config", unlisted, "--model", "any"}, "any", ""},
		{[]string{"--config", listed, "--model", "third"}, "", `no model "third"`},
		{[]string{"--config", unlisted}, "", "add --model"},
		{[]string{"--config", listed + ".gone"}, "", "config.toml.gone"},
		{[]string{"--config", listed, url}, "", "not both"},
		{[]string{url}, "", "needs --model"},
		{nil, "", "or --config FILE"},
	} {
		out, _, err := command(t, append([]string{"doctor"}, c.args...)...)
		tried := strings.Join(matches(out, `(?m)^(\w+) +u +answered`), " ")
		if tried != c.tried || (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) {
			t.Errorf("%q gave %v:\n%s", c.args, err, out)
		}
	}
}

func TestStoppedDoctorBlamesNoModel(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	url := answering(t, func(http.ResponseWriter, testkit.Request) { stop() }).URL
	path := doctorConfig(t, "upstream = [{name = 'u', url = %q}]\nmodel = [{name = 'm', upstream = 'u'}]", url)
	if err := run(ctx, []string{"doctor", "--config", path}, console{io.Discard, io.Discard}); err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("got %v", err)
	}
}

func TestDoctorConfigOnLlamaServer(t *testing.T) {
	t.Parallel()
	out, _, err := command(t, "doctor", "--config", doctorConfig(t, `upstream = [
		{name = "responses", url = %[1]q},
		{name = "chat", url = %[1]q, api = "chat"},
		{name = "messages", url = %[1]q, api = "messages"},
	]
	model = [{name = "a", upstream = "responses"}, {name = "b", upstream = "chat"}, {name = "c", upstream = "messages"}]`, startLlama(t, "tiny-think.gguf")))
	if err != nil || strings.Count(out, "answered") != 3 {
		t.Errorf("got %v:\n%s", err, out)
	}
}
