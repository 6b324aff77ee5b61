package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/state"
	"github.com/statefuld/statefuld/upstream"
)

// A statusWriter is a typical middleware's wrapper.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets statefuld flush a stream, take over a socket and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func logFailures(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wrapper := &statusWriter{ResponseWriter: w}
		next.ServeHTTP(wrapper, r)
		if wrapper.status >= http.StatusBadRequest {
			log.Print("a request failed with status ", wrapper.status)
		}
	})
}

// This example serves statefuld under /llm of a program's own mux, behind middleware, and shuts it down.
func Example() {
	ctx := context.Background()
	model := httptest.NewServer(http.HandlerFunc(countQuestions)) // It stands for your provider.
	defer model.Close()

	store, err := state.Open(ctx, "memory", state.Options{})
	check(err)
	provider, err := upstream.New(model.URL+"/v1", upstream.Options{API: "chat"})
	check(err)
	server := httpapi.New(store, provider, httpapi.Options{Keys: []httpapi.Key{{Name: "ann", Secret: "sk-ann"}}})

	mux := http.NewServeMux()
	mux.Handle("/llm/", http.StripPrefix("/llm", server))
	web := httptest.NewServer(logFailures(mux)) // Give your own http.Server no read or write timeout.

	converse(ctx, web.URL+"/llm/v1")

	// statefuld stops first, since it waits for sockets and background runs, which net/http does not know of.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	check(server.Shutdown(ctx))
	web.Close()
	provider.Close()
	check(store.Close())

	// Output:
	// Questions so far: 1
	// Questions so far: 2
}

// converse streams two turns, and sends only the new question in each.
func converse(ctx context.Context, baseURL string) {
	client := openai.NewClient(option.WithBaseURL(baseURL), option.WithAPIKey("sk-ann"))
	request := responses.ResponseNewParams{Model: "any", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("How many?")}}
	for range 2 {
		stream := client.Responses.NewStreaming(ctx, request)
		for stream.Next() {
			if event := stream.Current(); event.Type == "response.completed" {
				fmt.Println(event.Response.OutputText())
				request.PreviousResponseID = openai.String(event.Response.ID)
			}
		}
		check(stream.Err())
	}
}

// countQuestions is a stateless model that speaks Chat Completions.
func countQuestions(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	check(err)
	w.Header().Set("Content-Type", "text/event-stream")
	const chunk = `{"choices":[{"delta":{"content":"Questions so far: %d"},"finish_reason":"stop"}]}`
	_, err = fmt.Fprintf(w, "data: "+chunk+"\n\ndata: [DONE]\n\n", strings.Count(string(body), "?"))
	check(err)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
