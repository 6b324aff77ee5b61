package upstream

import (
	"net/http"
	"strings"
	"testing"
)

func TestAnOpenAIKeyGoesOnlyToOpenAI(t *testing.T) {
	filler := strings.Repeat("a", 20)
	isOpenAIs := map[string]bool{
		"Bearer sk-proj-" + filler: true, "bearer  sk-svcacct-" + filler: true, "sk-admin-" + filler: true, "Bearer sk-None-" + filler: true,
		"Bearer sk-" + filler + "T3Blbk" + "FJ" + filler: true,
		"Bearer sk-" + filler + filler:                   false, "Bearer sk-ant-admin01-" + filler: false, "Bearer sk-or-v1-" + filler: false,
		"Bearer sk-admin-1234": false, "Bearer gsk-proj-" + filler: false,
	}
	for _, c := range []struct {
		url     string
		options Options
		refuses bool
	}{
		{"https://provider.test", Options{}, true},
		{"https://api.openai.com.provider.test", Options{API: "messages"}, true},
		{"https://provider.test", Options{Profile: "openai"}, false},
		{"https://provider.test", Options{API: "websocket"}, false},
		{"https://provider.test", Options{Key: "own"}, false},
		{"https://provider.test", Options{NoClientKey: true}, false},
		{"https://api.openai.com/v1", Options{}, false},
		{"https://eu.api.openai.com/v1", Options{Profile: "plain"}, false},
	} {
		p := newClient(t, c.url, c.options).table.Load().catchAll // No request is sent.
		for key, isOpenAI := range isOpenAIs {
			if _, err := p.header(http.Header{"Authorization": {key}}); (err != nil) != (c.refuses && isOpenAI) {
				t.Errorf("%s, %+v, %s: %v", c.url, c.options, key, err)
			}
		}
	}
}
