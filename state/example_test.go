package state_test

import (
	"context"
	"fmt"

	"github.com/statefuld/statefuld/state"
)

// The second turn names its parent, and gets the whole context back.
func Example() {
	ctx := context.Background()
	store, err := state.Open(ctx, "memory", state.Options{})
	check(err)
	defer store.Close()

	first, err := store.Begin(ctx, state.Turn{Tenant: "team"})
	check(err)
	defer first.Close()
	check(first.Commit(ctx, state.Record{
		Input:  []state.Item{{JSON: []byte(`{"role":"user","content":"Hello"}`)}},
		Output: []state.Item{{JSON: []byte(`{"role":"assistant","content":"Hi"}`)}},
	}))

	second, err := store.Begin(ctx, state.Turn{Tenant: "team", Parent: first.ID()})
	check(err)
	defer second.Close()
	for _, item := range second.Context() {
		fmt.Printf("%s\n", item.JSON)
	}

	_, err = store.Begin(ctx, state.Turn{Tenant: "stranger", Parent: first.ID()})
	fmt.Println(err)

	// Output:
	// {"role":"user","content":"Hello"}
	// {"role":"assistant","content":"Hi"}
	// not found
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
