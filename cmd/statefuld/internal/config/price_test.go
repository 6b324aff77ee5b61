package config

import (
	"encoding/json"
	"testing"
)

func TestPricesThatAreLeftOut(t *testing.T) {
	const long = "long_context = { above = 200_000, input = 8, output = 9 }"
	for text, want := range map[string]string{
		upstreamA + modelM + "upstream_model = 'anthropic/Claude-x'\nprice = { input = 4, output = 5 }":  `{"input":4,"cached":4,"cache_write":5,"output":5}`,
		upstreamA + "api = 'messages'\n" + modelM + "price = { input = 4, output = 5 }":                  `{"input":4,"cached":4,"cache_write":5,"output":5}`,
		upstreamA + "api = 'messages'\n" + modelM + "price = { input = 4, cache_write = 8, output = 5 }": `{"input":4,"cached":4,"cache_write":8,"output":5}`,
		upstreamA + modelM + "price = { input = 4, cached = 1, output = 5, " + long + " }": `{"input":4,"cached":1,"cache_write":4,"output":5,` +
			`"long_context":{"above":200000,"input":8,"cached":2,"cache_write":8,"output":9}}`,
		upstreamA + modelM + "price = { input = 0, output = 0, " + long + " }": `{"input":0,"cached":0,"cache_write":0,"output":0,` +
			`"long_context":{"above":200000,"input":8,"cached":8,"cache_write":8,"output":9}}`,
	} {
		if got, err := json.Marshal(load(t, t.TempDir(), text).Team.Prices["m"]); err != nil || string(got) != want {
			t.Errorf("%s\ngives %s, %v", text, got, err)
		}
	}
}
