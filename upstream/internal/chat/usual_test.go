package chat

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/statefuld/statefuld/internal/testkit"
)

func TestAUsualChunkIsReadAsAnyOtherWouldBe(t *testing.T) {
	forms := []string{
		testkit.Chunk(`{"content":%%s}`), testkit.Chunk(`{"role":"assistant","content":%%s,"refusal":null}`),
		testkit.Chunk(`{"reasoning_content":%%s,"content":null}`), testkit.Chunk(`{"reasoning":%%s}`), testkit.Chunk(`{"reasoning":"same","content":%%s}`),
		testkit.Chunk(`{"content":%%s,"content":"last"}`), testkit.Chunk(`{"content":%%s,"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"1"}}]}`),
		`{"choices":[{"delta":{"content":%s},"finish_reason":"stop"}]}`, `{"choices":[{"delta":{"content":%s}}],"usage":{"prompt_tokens":1,"completion_tokens":2}}`,
		`{"choices":[{"delta":{"content":%s},"logprobs":{"content":[{"token":"t","logprob":-1}]}}]}`,
	}
	texts := []string{`"a"`, `""`, `" b"`, `"\n"`, `"<think>"`, `"</think>"`, `"\ud83d"`, `"\ude00"`, `null`, `"x","refusal":"no"`}
	testkit.Property(t, 2000, func(t *rapid.T) {
		var chunks []string
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 4).Draw(t, "forms") {
			for _, text := range rapid.SliceOfN(rapid.SampledFrom(texts), 1, 4).Draw(t, "texts") {
				chunks = append(chunks, fmt.Sprintf(form, text))
			}
		}
		if rapid.Bool().Draw(t, "ends") {
			chunks = append(chunks, "[DONE]")
		}
		got, _ := translate(chunks...)
		if want, _ := translate(testkit.Unalike(chunks)...); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}
