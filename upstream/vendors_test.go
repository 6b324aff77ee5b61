package upstream

import "testing"

func onMessages(profile string) Options {
	return Options{Profile: profile, API: "messages", Key: "KEY"}
}

func TestEffortsOfVendorsModels(t *testing.T) {
	for _, c := range []struct {
		opts               Options
		model, asked, want string
	}{
		{onChat("glm"), "glm-5.4", "medium", "high"},
		{onMessages("glm"), "glm-5.4", "medium", "high"},
		{onMessages("glm"), "glm-5.2", "medium", "medium"},
		{onChat("kimi"), "kimi-for-coding", "medium", "high"},
		{onMessages("kimi"), "kimi-for-coding", "xhigh", "max"},
		{onChat("mistral"), "mistral-5-flash", "xhigh", "max"},
	} {
		body := sentUnder(t, c.opts, `{"model":"`+c.model+`","reasoning":{"effort":"`+c.asked+`"}}`, "").Body
		if got := body.Get("reasoning_effort").Or(body.Get("output_config", "effort")).Str(); got != c.want {
			t.Errorf("%s on %s: %s became %q, want %s", c.model, c.opts.API, c.asked, got, c.want)
		}
	}
}

func TestMistralGetsNoUserUnlessItIsPassed(t *testing.T) {
	for want, pass := range map[string][]string{"": nil, "u": {"user"}} {
		o := Options{Profile: "mistral", API: "chat", PassFields: pass}
		if got := sentUnder(t, o, `{"model":"m","user":"u"}`, "").Body.Get("user").Str(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhereACloudTakesItsMessagesKey(t *testing.T) {
	for profile, want := range map[string]string{"bedrock": "Bearer KEY|", "azure": "|KEY"} {
		h := sentUnder(t, onMessages(profile), `{"model":"m"}`, "").Header
		if got := h.Get("Authorization") + "|" + h.Get("X-Api-Key"); got != want {
			t.Errorf("%s got %q, want %q", profile, got, want)
		}
	}
}
