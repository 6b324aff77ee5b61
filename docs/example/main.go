// Command example holds a conversation through statefuld with OpenAI's Go SDK.
// The SDK reads OPENAI_BASE_URL and OPENAI_API_KEY; the one argument is the model.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
)

func main() {
	if len(os.Args) != 2 || os.Getenv("OPENAI_BASE_URL") == "" {
		log.Fatal("usage: OPENAI_BASE_URL=http://127.0.0.1:8787/v1 OPENAI_API_KEY=KEY example MODEL")
	}
	client := openai.NewClient()
	request := responses.ResponseNewParams{Model: os.Args[1]}
	for _, text := range []string{"My name is Ada.", "What is my name?"} {
		request.Input.OfString = openai.String(text)
		response, err := client.Responses.New(context.Background(), request)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("> %s\n%s\n", text, response.OutputText())
		request.PreviousResponseID = openai.String(response.ID) // in place of the history
	}
}
