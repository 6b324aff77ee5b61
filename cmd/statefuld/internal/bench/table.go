package bench

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Table returns the report for a person to read.
func (r *Report) Table() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d requests\n\n", r.Source, r.Requests)
	const row = "%-22s  %9s  %6s  %14s  %10s  %14s  %15s  %12s\n"
	fmt.Fprintf(&b, row, "", "uploaded", "ratio", "at "+humanize.SIWithDigits(r.Uplink, 1, "bit/s"), "downloaded", "repeated calls", "to the upstream", "delay a turn")
	for _, way := range r.Ways {
		fmt.Fprintf(&b, row, way.label, size(way.Bytes), fmt.Sprintf("%.1fx", way.Ratio), duration(way.UploadSeconds),
			size(way.DownBytes), strconv.FormatInt(way.RepeatedCalls, 10), size(way.UpstreamBytes), fmt.Sprintf("+%.1f ms", way.AddedDelayMS))
	}
	b.WriteString("\nThe upstream got the same context in every way. The saving is on the hop from the client to statefuld.\n" +
		"The link is what \"statefuld codex --server\" uses. Its bytes are those between the near statefuld and the far one.\n" +
		"The bad network drops each thread five times: three times in mid-answer, and once so long that Codex stays on HTTP.\n" +
		"The effort also changes once. A repeated call is one that the model got again because its answer was cut.\n")
	if r.Estimate {
		b.WriteString("This is an estimate: a rollout has no tool definitions, prewarms or retries, so Codex's usual ones stand in.\n")
	}
	return b.String()
}

func size(bytes int64) string { return humanize.SIWithDigits(float64(bytes), 1, "B") }

func duration(seconds float64) string {
	if seconds < 100 {
		return fmt.Sprintf("%.2f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
