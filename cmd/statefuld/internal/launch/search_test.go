package launch

import "testing"

func TestSearchKeepsToTheUsersChoice(t *testing.T) {
	for _, row := range []struct {
		search      Search
		usual, want string
	}{
		{NoSearch, "live", "disabled"},
		{OfferedSearch, "", "cached"},
		{OfferedSearch, "disabled", "disabled"},
		{OwnSearch, "disabled", "cached"},
		{OwnSearch, "live", "live"},
	} {
		if got := row.search.mode(row.usual); got != row.want {
			t.Errorf("%+v gave %s", row, got)
		}
	}
}

func TestArgumentsThatAskForSearch(t *testing.T) {
	for arg, want := range map[string]bool{"--search": true, `-cweb_search="live"`: true, `-cweb_search="disabled"`: false, "search": false} {
		if parsed, err := parseArguments([]string{arg}, "ours"); err != nil || parsed.asksForSearch != want || len(parsed.rest) != 1 {
			t.Errorf("%s gave %+v, %v", arg, parsed, err)
		}
	}
}
