package ledger

import (
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var oneTurn = Counts{Turns: 1, InputTokens: 2, OutputTokens: 1}

func TestModelsOfOneTenantAreBounded(t *testing.T) {
	var s sheet
	for i := range 5000 {
		s.add(label{"noisy", "", strconv.Itoa(i)}, oneTurn)
	}
	s.add(label{"quiet", "", "m"}, oneTurn)
	if len(s.rows) != maxTenantRows+2 || s.tenants["noisy"].spent.Tokens != 15000 || s.rows[label{"quiet", "", "m"}].Turns != 1 {
		t.Errorf("%d rows, and the totals %v", len(s.rows), s.tenants)
	}
}

func TestTenantsAreBounded(t *testing.T) {
	var s sheet
	for i := range 5000 {
		s.add(label{"refused" + strconv.Itoa(i), "", ""}, Counts{BytesIn: 1})
	}
	for i := range 5000 {
		s.add(label{strconv.Itoa(i), "", "m"}, oneTurn)
	}
	s.add(label{"0", "", "another"}, oneTurn)
	s.add(label{"late", "ann", "m"}, oneTurn)
	var sum Counts
	for _, c := range s.rows {
		sum.Add(c)
	}
	if len(s.rows) > crowdedRows+sharedRows || sum.Turns != 5002 || sum.BytesIn != 5000 {
		t.Errorf("%d rows add up to %+v", len(s.rows), sum)
	}
	for tenant, want := range map[string]int64{"0": 6, "1900": 3, "late": 3} {
		if got := s.tenants[tenant].spent.Tokens; got != want {
			t.Errorf("%s has spent %d, want %d", tenant, got, want)
		}
	}
}

func TestNamesAreCut(t *testing.T) {
	for name, want := range map[string]string{
		"a\x00\xff\n":               "a\x00\xff\n",
		strings.Repeat("李", 100):    strings.Repeat("李", 66),
		strings.Repeat("\x80", 300): strings.Repeat("\x80", 196),
	} {
		if got := labelOf(Row{Tenant: name, KeyName: name, Model: name}); got != (label{want, want, want}) {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestAbsurdCountsNeverLowerWhatWasSpent(t *testing.T) {
	var s sheet
	s.add(label{}, Counts{InputTokens: 5, Cost: 1})
	s.add(label{}, Counts{InputTokens: -9, Cost: math.NaN(), EstimatedCost: -1})
	if got := s.tenants[""].spent; got != (Spent{Tokens: 5, Cost: 1}) {
		t.Errorf("spent %v", got)
	}
	s.add(label{}, Counts{InputTokens: math.MaxInt64, OutputTokens: math.MaxInt64, Cost: math.Inf(1)})
	if got := s.tenants[""].spent; got != (Spent{Tokens: maxCount, Cost: maxCost}) {
		t.Errorf("spent %v", got)
	}
}

func TestOldDaysLeaveMemory(t *testing.T) {
	now := time.Now()
	l := newWithClock(nil, nil, func() time.Time { return now })
	for range 1000 {
		now = now.Add(dayLength)
		l.Add(Row{Counts: oneTurn})
	}
	if len(l.unsaved) != KeptDays+1 {
		t.Errorf("it holds %d days", len(l.unsaved))
	}
}

func TestEveryDayOfABudgetIsCheckedWithinTwoMinutes(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for ago := 1; ago <= budgetDays; ago++ {
		checks := 0
		for round := range int(2 * time.Minute / syncInterval) {
			if isDue(daysBefore(noon, ago), noon, round) {
				checks++
			}
		}
		if checks < 1 || checks > 2 {
			t.Errorf("%d days ago was checked %d times", ago, checks)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	var s sheet
	s.add(label{"t", "k", "m"}, oneTurn)
	for part, whole := range [][]byte{s.encodeRows(), s.encodeDetails()} {
		decode := func(b []byte) error {
			parts := [][]byte{s.encodeRows(), s.encodeDetails()}
			parts[part] = b
			_, err := decodeSheet(parts[0], parts[1])
			return err
		}
		for i := range whole {
			b := slices.Clone(whole)
			cutErr := decode(b[:max(i, 1)])
			b[i] ^= 1
			if err := decode(b); err == nil || cutErr == nil {
				t.Errorf("at byte %d of part %d a change gives %v, and a cut %v", i, part, err, cutErr)
			}
		}
	}
}

func FuzzDecodeSheet(f *testing.F) {
	var s sheet
	s.add(label{"t", "k", "m"}, Counts{Turns: 1, Priced: true, Cost: 0.5, Searches: 2})
	rows, details := s.encodeRows(), s.encodeDetails()
	for end := 1; end <= len(rows)-crc32.Size; end++ {
		f.Add(rows[1:end], details[1:min(end, len(details)-crc32.Size)])
	}
	f.Fuzz(func(t *testing.T, rows, details []byte) {
		framed := func(b []byte) []byte { return withChecksum(append([]byte{formatVersion}, b...)) }
		first, err := decodeSheet(framed(rows), framed(details))
		if err != nil {
			return
		}
		if again, err := decodeSheet(first.encodeRows(), first.encodeDetails()); err != nil || !maps.Equal(first.rows, again.rows) {
			t.Errorf("%v came back as %v, %v", first, again, err)
		}
	})
}
