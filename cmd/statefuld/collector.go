package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector chooses anew, after each garbage collection, how far the heap may grow before
// the next. A user who sets GOGC decides that instead. GOMEMLIMIT holds in either case.
//
// Go lets the heap double. But a large heap of ours is mostly the text of contexts, which the
// collector need not read, so doubling it costs much memory and saves little time.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(growthPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	// Nothing refers to this object, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent leaves room for as many bytes as a collection has to scan, so that a heap full of pointers
// costs no more time than by default. It leaves at least a quarter of the live heap, and lets a small one double.
func growthPercent(live, scanned uint64) int {
	const smallHeap = 16 << 20
	if live <= smallHeap {
		return 100
	}
	room := max(smallHeap, live/4, min(scanned, live))
	return int(100 * room / live)
}
