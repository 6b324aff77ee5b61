package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestWhatLlamaServersMessagesAPIIgnoresIsNotLost(t *testing.T) {
	t.Parallel()
	c := startServer(t, "--upstream", startLlama(t, "tiny-tool.gguf"), "--upstream-api", "messages").client("k")
	parent := "null"
	for _, choice := range []string{"auto", "none", "auto"} { // The turns of a thread share their tools' spelling.
		reply := c.Do(http.MethodPost, "/v1/responses", `{"model":"m","input":"go","tool_choice":"`+choice+`","previous_response_id":`+parent+
			`,"tools":[{"type":"function","name":"get_weather","parameters":{"type":"object","properties":{"location":{"type":"string"}}}}]}`)
		if hasCalled := strings.Contains(string(reply.Body.Get("output")), `"function_call"`); reply.Status != http.StatusOK || hasCalled != (choice == "auto") {
			t.Errorf("%s got %s", choice, reply.Body)
		}
		parent = string(reply.Body.Get("id"))
	}

	reply := c.Do(http.MethodPost, "/v1/responses", `{"model":"m","input":"go","reasoning":{"effort":"none"}}`)
	if got := reply.Body.Get("statefuld", "dropped"); string(got) != `["reasoning.effort"]` {
		t.Errorf("the effort none got %s", reply.Body)
	}
	reply = c.Do(http.MethodPost, "/v1/responses",
		`{"model":"m","input":[{"role":"user","content":[{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0xLjQK"}]}]}`)
	if reply.Status != http.StatusBadRequest || !strings.Contains(string(reply.Body), "input_file") {
		t.Errorf("a PDF got %s", reply.Body)
	}
}
