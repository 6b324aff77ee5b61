package ledger

import (
	"hash/crc32"
	"maps"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Other stands for the models, or the tenants, that a day had no room to list.
const Other = "(other)"

// Clients choose model names, and where any key is let in they choose tenants too.
const (
	maxNameBytes = 200
	// maxTenantRows keeps one tenant from using up the rows of the others.
	maxTenantRows = 64
	// A day with detailedRows lists no further models.
	detailedRows = 1000
	// A day with crowdedRows lists no further tenants, apart from those whose keys have names.
	crowdedRows = 3000
	// The further tenants share this many rows, so that what they spend still counts against their budgets.
	sharedRows = 4096
)

// A label tells the rows of one day apart.
type label struct{ tenant, keyName, model string }

func labelOf(r Row) label { return label{cut(r.Tenant), cut(r.KeyName), cut(r.Model)} }

func (l label) isShared() bool { return strings.HasPrefix(l.tenant, Other) }

// cut bounds a name, between two characters if it is UTF-8. It makes a copy, so
// that a row never holds on to the request that the name was a part of.
func cut(name string) string {
	if len(name) <= maxNameBytes {
		return strings.Clone(name)
	}
	end := maxNameBytes
	for end > maxNameBytes-utf8.UTFMax && !utf8.RuneStart(name[end]) {
		end--
	}
	return strings.Clone(name[:end])
}

// A sheet is a bounded number of rows of one day. The zero value is empty.
type sheet struct {
	rows    map[label]Counts
	tenants tenantTotals
}

type tenantTotals map[string]tenantTotal

// spentBy returns what a tenant has spent. One that may have been given no row of its own answers for
// all of the row that it would share, which errs on the safe side. A key with a name always has its own.
func (t tenantTotals) spentBy(tenant, keyName string) Spent {
	own, isListed := t[tenant]
	if isListed || keyName != "" || len(t) == 0 {
		return own.spent
	}
	return t[sharedTenant(tenant)].spent
}

type tenantTotal struct {
	rows  int
	spent Spent
}

// add counts under a label if there is room for it, and otherwise under Other.
func (s *sheet) add(l label, c Counts) { s.put(s.place(l, c), c) }

// place chooses the row for some counts. The model is given up before the tenant,
// because a budget needs only the tenant.
func (s *sheet) place(l label, c Counts) label {
	if _, listed := s.rows[l]; listed {
		return l
	}
	own := s.tenants[l.tenant].rows
	switch {
	case len(s.rows) < detailedRows && own < maxTenantRows:
		return l
	case own > 0, l.keyName != "", len(s.rows) < crowdedRows && c.spent() != Spent{}:
		return label{l.tenant, l.keyName, Other}
	case c.spent() != Spent{}:
		return label{sharedTenant(l.tenant), Other, Other}
	}
	return label{Other, Other, Other}
}

// sharedTenant names the row in which a crowded day counts a tenant. It is the same at every replica.
func sharedTenant(tenant string) string {
	return Other + strconv.Itoa(int(crc32.ChecksumIEEE([]byte(tenant))%sharedRows))
}

// put counts under a label that has been given its place.
func (s *sheet) put(l label, c Counts) {
	if s.rows == nil {
		s.rows, s.tenants = map[label]Counts{}, tenantTotals{}
	}
	var clean Counts
	clean.Add(c)
	sum, listed := s.rows[l]
	sum.Add(clean)
	s.rows[l] = sum

	total := s.tenants[l.tenant]
	if !listed {
		total.rows++
	}
	total.spent = total.spent.plus(clean.spent())
	s.tenants[l.tenant] = total
}

// addSheet adds the shared rows last, or they would take the room of tenants that had rows of their own.
func (s *sheet) addSheet(more *sheet) {
	for _, shared := range []bool{false, true} {
		for l, c := range more.rows {
			if l.isShared() == shared {
				s.add(l, c)
			}
		}
	}
}

func (s *sheet) isEmpty() bool { return len(s.rows) == 0 }

func (s *sheet) clone() sheet { return sheet{maps.Clone(s.rows), maps.Clone(s.tenants)} }
