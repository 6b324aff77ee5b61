package report

import "time"

// This file describes the state of what statefuld depends on, for the status
// page and the metrics. It holds no key and none of an upstream's own words.

// OnlyUpstream is the name of a server's upstream when it has no routes to name it.
const OnlyUpstream = "upstream"

// UpstreamState is what real calls have shown of an upstream.
type UpstreamState string

// The states of an upstream.
const (
	NotCalled UpstreamState = "not yet called"
	Up        UpstreamState = "up"
	Failing   UpstreamState = "failing" // its latest call failed, which does not prove that it is down for everyone
	Down      UpstreamState = "down"
)

// UpstreamHealth is the health of one upstream, as this replica knows it.
type UpstreamHealth struct {
	Name        string
	State       UpstreamState
	Since       time.Time // when it came to this state; zero if it is NotCalled
	Reason      string    // a few words on why it is Failing or Down, such as "cannot be reached"
	FailedCalls int       // since its last whole answer

	Resting []Cooldown
	// Keys is how many keys the upstream has, if it has several, and RestingKeys are those that are passed over now.
	Keys        int
	RestingKeys []RestingKey
	// Fixed names the adaptations that the config or the profile applies from the
	// start, to one model or to all. Learned names the others that turns have needed.
	Fixed, Learned []string
}

// Cooldown is a model that has failed, so that turns go to its fallback for a while.
type Cooldown struct {
	Model string
	Until time.Time
}

// RestingKey is one of an upstream's keys that is spent, limited or refused.
type RestingKey struct {
	Number int // its place among the keys, from 1
	Until  time.Time
	Reason string // what the upstream does, such as "refuses the key"
}

// StoreHealth is the health of the store, as this replica knows it.
type StoreHealth struct {
	Up     bool  // no call has failed since a probe last passed
	Errors int64 // the calls that have failed since the start, probes included
}
