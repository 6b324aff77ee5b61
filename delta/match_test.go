package delta_test

import (
	"testing"

	"github.com/statefuld/statefuld/delta"
)

// The arguments of three different calls.
const argsA, argsB, argsC = `{"a":1}`, `{"b":2}`, `{"c":3}`

// Items with all their identifiers, as a well-formed stream has them.
const (
	msg0, msg1     ref = "msg #0 @m0", "msg #1 @m1"
	think0         ref = "think #0 @r0"
	call0, call1   ref = "call #0 @f0 $c0 f", "call #1 @f1 $c1 f"
	bareMsg        ref = "msg"
	callA, callsAB     = "f(" + argsA + ")", callA + " | f(" + argsB + ")"
)

// needs has, for each matching rule, streams that come out wrong without it.
var needs = map[string][]script{
	"made by us": {
		expect("think:hm | msg:Hi", msg0.delta("<think>hm"), ref("think #1 @r").delta("hm"), msg0.delta("</think>Hi"), completed),
	},
	"a message is not a thought": {
		expect("think:hm | msg:Hi", think0.delta("hm"), ref("msg #0 @r0").delta("Hi"), completed),
		expect("think: | msg:Hi", think0.added(), ref("msg #0").delta("Hi"), completed),
		expect("think:hm | msg:Hi", think0.done("hm"), ref("msg #0 @r0").partDone("Hi"), completed),
		expect("think:hm | msg:Hi", think0.delta("hm"), bareMsg.partDone("Hi"), completed),
	},
	"a call to another tool": {
		expect(callA+" | g("+argsB+")", ref("call #0 f").added(argsA), ref("call #0 g").added(argsB), completed),
		expect("f({}) | g({})", ref("call #0 f").done("{}"), ref("call #0 g").done("{}"), completed),
		expect(callA+" | g("+argsB+")", ref("call $c f").added(), ref("call $c f").done(argsA), ref("call $c g").done(argsB), completed),
		expect(callA+" | g("+argsA+")", ref("call #0 $c f").added(argsA), ref("call #1 $c g").done(argsA), completed),
		expect(callA+" | compaction", ref("call f").added(argsA), ref("compaction").done(), completed),
	},
	"announced again": {
		expect("msg:one two", msg0.added(), msg0.delta("one"), msg0.added(), msg0.delta(" two"), completed),
		expect(callA, call0.added(), call0.delta(`{"a"`), call0.added(), call0.delta(":1}"), completed),
		expect(callA, ref("call @x f").added(), ref("call @x g").added(), ref("call @x g").done(argsA), completed),
	},
	"announced anew": {
		expect("msg:one | msg:two", bareMsg.added(), bareMsg.delta("one"), bareMsg.added(), bareMsg.delta("two"), completed),
		expect("msg:one | msg:two", msg0.added(), msg0.textDone("one"), msg0.added(), msg0.textDone("two"), completed),
		expect("f({}) | "+callA, call0.added(), call0.delta("{}"), call0.added(), call0.delta(argsA), completed),
	},
	"unfinished, with this text": {
		expect(callsAB, call0.added(), call0.delta(argsA), call0.added(), call0.delta(argsB), call0.done(argsB), completed),
	},
	"unfinished, with these identifiers": {
		expect("f({}) | "+callA, ref("call #0 f").added(), ref("call @a f").added(), ref("call @a").delta(argsB), ref("call @a f").done(argsA), completed),
	},
	"a late delta": {
		expect("msg:one", ref("msg @m").done("one"), ref("msg @m").delta("one"), completed),
		expect("msg:one", ref("msg #0").done("one"), ref("msg #0").delta("one"), completed),
		expect(callA, call0.added(), call0.delta(argsA), call0.done(argsA), ref("call #0").delta(argsA), completed),
	},
	"a late frame": {
		expect(callA, call0.done(argsA), call0.added(argsB), completed),
	},
	"done again": {
		expect("msg:one", msg0.done("one"), msg0.done("one"), completed),
	},
	"done again, corrected": {
		expect("msg:one | msg:two", msg0.delta("one"), msg0.done("one"), msg0.delta("two"), msg0.done("two"), completed),
		expect(callA, call0.done(`{"b`), call0.done(argsA), completed),
		expect(callA, call0.added(), call0.done(argsA), call0.done(argsB), completed),
	},
	"unfinished, with nothing against it": {
		expect("msg:one two", bareMsg.delta("one three"), bareMsg.done("one two"), completed),
	},
	"finished, with nothing against it": {
		expect("msg:one", bareMsg.done("one"), bareMsg.textDone("one"), completed),
		expect("msg:one", bareMsg.added(), bareMsg.done("one"), bareMsg.done("one"), completed),
	},
	"a call done again elsewhere": {
		expect(callA, call0.done(argsA), ref("call #0 @new $c0 f").done(argsA), completed),
		expect(callA, call0.done(argsA), ref("call #1 @f0 $c0 f").done(argsA), completed),
	},
	"finished": {
		expect("msg:Done | msg:Done. Next", msg0.done("Done"), ref("msg #0 @m1").done("Done. Next"), completed),
		expect("msg:one | msg:two", msg0.done("one"), msg0.done("two"), completed),
		expect(callA+" | "+callA, ref("call #0 f").done(argsA), ref("call #1 f").done(argsA), completed),
		expect(callA+" | "+callA, call0.done(argsA), ref("call #1 @f1 $c0 f").done(argsA), completed),
		expect(callsAB, call0.done(argsA), call0.done(argsB), completed),
	},
	"a steady identifier changed": {
		expect("msg:one | msg:two", msg0.added(), msg0.delta("one"), ref("msg #0 @m1").delta("two"), completed),
		expect("msg:one | msg:one more", msg0.added(), msg0.delta("one"), ref("msg #0 @m1").done("one more"), completed),
		expect(callA+" | "+callA, ref("call @a f").added(), ref("call @a").delta(argsA), ref("call @b f").done(argsA), completed),
	},
	"as much for it as against it": {
		expect(callA, call0.added(), call0.delta(argsA), ref("call #0 @new $new f").done(argsA), completed),
		expect("msg:one two", ref("msg #0 @m").delta("one"), ref("msg #1 @m").delta(" two"), completed),
	},
	"announced, with one identifier changed": {
		expect(callA, ref("call @a f").added(), ref("call @b").delta(argsA), completed),
	},
	"a text whose id rotates": {
		expect("msg:one two", ref("msg @a").delta("one"), ref("msg @b").delta(" two"), completed),
	},

	"already listed": {
		expect(callA+" | "+callA, call0.done(argsA), listing(call0.item(argsA), ref("call @f1 $c0 f").item(argsA))),
		expect("msg:one | msg:one more", msg0.done("one"), listing(msg0.item("one"), msg0.item("one more"))),
	},
	"listed as it was streamed": {
		expect("msg:one more | msg:one", msg0.delta("one"), listing(msg1.item("one"), msg0.item("one more"))),
	},
	"listed with the same content": {
		expect("msg:one | msg:two", msg0.done("one"), msg1.done("two"), listing(msg1.item("one"), ref("msg @m2").item("two"), ref("msg").item(""))),
		expect("msg:one | msg:two", msg0.done("one"), listing(msg0.item("two"), msg1.item("one"))),
	},
	"listed under one of its ids": {
		expect(callA, call1.done(argsA), listing(ref("call $c1 g").item(argsB))),
		expect("msg:one", msg1.done("one"), listing(msg1.item("two"))),
	},
	"listed in its turn": {
		expect("msg:one | msg: two", msg1.done("one"), listing(ref("msg @new").item("one two"))),
	},
	"listed under another name": {
		expect(callA, call0.done(argsA), listing(ref("call @new $new functions.f").item(`{ "a": 1 }`))),
		expect("f({})", call0.done("{}"), listing(ref("call @new $new functions.f").item("{}"))),
	},
	"listed in its place": {
		expect(callA, call0.done(argsA), listing(call1.item(argsB))),
		expect("msg:one two", msg1.delta("one three"), listing(ref("msg @new").item("one two"))),
	},
}

func TestEveryRuleIsNeeded(t *testing.T) {
	names := delta.RuleNames()
	if len(names) != len(needs) {
		t.Errorf("there are %d rules, and streams for %d", len(names), len(needs))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if len(needs[name]) == 0 {
				t.Fatal("no stream needs this rule")
			}
			for _, sc := range needs[name] {
				sc.check(t)
			}
			delta.RemoveRule(t, name)
			for i, sc := range needs[name] {
				if sc.outcome(t, nil) == sc.want {
					t.Errorf("stream %d comes out right without the rule", i)
				}
			}
		})
	}
}

func TestCallRunsExactlyOnce(t *testing.T) {
	renewed := func(arguments string) string { return ref("call f").item(arguments) }
	checkScripts(t, map[string]script{
		"renamed, by its index":      expect(callA, ref("call #0 f").added(), ref("call #0 g").done(argsA), completed),
		"renamed, with a new id":     expect(callA, call0.added(), ref("call #0 @new $c0 g").done(argsA), completed),
		"renamed in a second done":   expect(callA, call0.done(argsA), ref("call #0 @f0 $c0 g").done(argsA), completed),
		"a function turns custom":    expect(callA, call0.added(), call0.delta(argsA), ref("custom #0 @f0 $c0 f").done("1"), completed),
		"a custom turns function":    expect("f[text]", ref("custom #0 $c f").added(), ref("call #0 $c f").done("text"), completed),
		"its other kind has the end": expect("f[text]", ref("custom #0 $c f").added("te"), ref("call #0 $c f").done("text"), completed),
		"an unknown turns function":  expect(callA, ref("tool_call #0 $c0").added(), call0.done(argsA), completed),
		"an unknown has deltas":      expect("shell_call", ref("shell_call @x").added(), ref("call @x").delta("ls"), ref("shell_call @x").done(), completed),
		"listed as another kind":     expect(callA, call0.done(argsA), listing(ref("custom $c0 f").item("1"))),
		"listed twice":               expect(callA, call0.done(argsA), listing(call0.item(argsA), call0.item(argsA))),
		"replayed with no arguments": expect(callA, call0.added(), call0.done(argsA), call0.added(), call0.done(), completed),
		"replayed as another tool":   expect("f({}) | g({})", ref("call $c f").added(), ref("call $c f").done("{}"), ref("call $c g").added(), ref("call $c g").done("{}"), completed),
		"deltas under its call id":   expect(callsAB, ref("call $a f").added(), ref("call $b f").added(), ref("call @b").delta(argsB), ref("call @a").delta(argsA), completed),
		"two alike, both renewed":    expect(callA+" | "+callA, call0.done(argsA), call1.done(argsA), listing(renewed(argsA), renewed(argsA))),
		"members in another order":   expect(`f({"a":1,"b":2})`, call1.done(`{"a":1,"b":2}`), listing(renewed(`{"b":2,"a":1}`))),
		"another call is listed":     expect(callsAB, call1.done(argsA), listing(call0.item(argsB))),
		"another kind is listed":     expect(callA+" | compaction", call0.done(argsA), listing(ref("compaction").item())),
		"renewed and reordered": expect(callsAB+" | f("+argsC+") | f({})",
			ref("call $a f").done(argsA), ref("call $b f").done(argsB), ref("call $c f").done(argsC), ref("call $d f").done("{}"),
			listing(renewed("{}"), renewed(argsC), renewed(argsB), renewed(argsA))),
	})
}

func TestMessagesThatShareIdentifiers(t *testing.T) {
	first := []string{msg0.added(), msg0.delta("one two"), msg0.done("one two"), msg0.added()}
	then := func(events ...string) []string { return append(first[:len(first):len(first)], events...) }
	checkScripts(t, map[string]script{
		"a replay":             expect("msg:one two", then(msg0.delta("one"), msg0.delta(" two"), msg0.done("one two"), completed)...),
		"a shorter message":    expect("msg:one two | msg:one", then(msg0.delta("one"), msg0.done("one"), completed)...),
		"one that has no done": expect("msg:one two | msg:one", then(msg0.delta("one"), completed)...),
		"a new id at the end":  expect("msg:one", msg0.added(), msg0.delta("one"), ref("msg #0 @new").done("one"), completed),
		"a reused index":       expect("msg:one | msg:two", ref("msg #0").delta("one"), ref("msg #0").done("one"), ref("msg #0").delta("two"), ref("msg #0").done("two"), completed),
		"only the index moves": expect("msg:one | msg:two", ref("msg #0").delta("one"), ref("msg #1").delta("two"), completed),
		"nothing is shared":    expect("msg:one | msg:two", msg0.delta("one"), msg1.delta("two"), completed),
	})
	for want, events := range map[string][]string{
		"one twothree":       then(msg0.delta("three")),
		"one twoone three":   then(msg0.delta("one"), msg0.delta(" three")),
		"one twoone two too": then(msg0.delta("one two"), msg0.delta(" too")),
	} {
		if got := deltasSoFar(events...); got != want {
			t.Errorf("the client has had %q, want %q", got, want)
		}
	}
}
