package main

import (
	"flag"
	"strings"

	"github.com/statefuld/statefuld/internal/testkit"
)

var soakUpgradeFrom = flag.String("soak-upgrade-from", "", "a release that stored format 1, on which TestSoak starts before a rolling upgrade")

// upgradeIfDue replaces the first replica after a third of the turns, and the second after two thirds.
// It kills each new replica a few times while that migrates.
func (s *soak) upgradeIfDue() {
	const kills, turnsBetween = 5, 3
	next := s.upgraded.Load()
	if next == 2 || s.completed.Load() < *soakTurns*(next+1)/3 {
		return
	}
	s.replicas[next].Kill()
	s.replicas[next] = s.successors[next]
	s.upgraded.Add(1)
	s.replicas[next].Start()
	for range kills {
		s.awaitTurns(turnsBetween)
		s.replicas[next].Kill()
		s.replicas[next].Start()
		s.count("faults: kills just after an upgrade")
	}
	s.awaitReady()
}

// mayMissMigrated reports whether the user has asked an old replica, which does not find what a new one has touched.
func (u *user) mayMissMigrated() bool {
	may := u.client == u.clients[1] && u.upgradedBefore < 2 && u.upgraded.Load() > 0
	if may {
		u.count("failed: not found by an old replica")
	}
	return may
}

// awaitMigration comes before anything is read back, so that it is the sweep that must finish the work.
func (s *soak) awaitMigration() {
	testkit.Eventually(s.t, "Redis has no tree or conversation in format 1", func() bool {
		return strings.TrimSpace(s.redis.CLI("keys", "statefuld:1:{*}")) == ""
	})
}
