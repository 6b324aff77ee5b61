package ledger

import (
	"net/url"
	"testing"
	"time"
)

var sunday = time.Date(2030, 3, 31, 23, 0, 0, 0, time.UTC)

func TestParsePeriod(t *testing.T) {
	for query, want := range map[string]string{
		"":                                     "from=2030-03-02&to=2030-03-31",
		"from=&to=&days=+7+&format=x":          "from=2030-03-25&to=2030-03-31",
		"from=2030-01-01":                      "from=2030-01-01&to=2030-03-31",
		"from=2030-01-01&days=2":               "from=2030-01-01&to=2030-01-02",
		"to=2030-01-30":                        "from=2030-01-01&to=2030-01-30",
		"from=9999-12-30&days=9":               "from=9999-12-30&to=9999-12-31",
		"to=0000-01-02":                        "from=0000-01-01&to=0000-01-02",
		"period=yesterday":                     "from=2030-03-30&to=2030-03-30",
		"period=this-week":                     "from=2030-03-25&to=2030-03-31",
		"period=Last+week":                     "from=2030-03-18&to=2030-03-24",
		"period=this-month":                    "from=2030-03-01&to=2030-03-31",
		"period=last-month":                    "from=2030-02-01&to=2030-02-28",
		"period=never":                         "period",
		"period=today&days=1":                  "period",
		"month=2030-01":                        "month",
		"days=1&days=1":                        "days",
		"format=a&format=b":                    "format",
		"days=401":                             "days",
		"days=0":                               "days",
		"from=2030-04-01":                      "from",
		"to=2030-02-30":                        "to",
		"from=2030-01-01&to=2030-01-01&days=1": "days",
	} {
		values, _ := url.ParseQuery(query)
		period, bad := ParsePeriod(values, sunday, "format")
		got := period.Encode()
		if bad != nil {
			got = bad.Param
		}
		if got != want {
			t.Errorf("%q gives %s (%v), want %s", query, got, bad, want)
		}
	}
}

func FuzzParsePeriod(f *testing.F) {
	f.Add("from=0001-01-01&to=9999-12-31")
	f.Add("period=today")
	f.Fuzz(func(t *testing.T, query string) {
		values, _ := url.ParseQuery(query)
		period, bad := ParsePeriod(values, sunday)
		if bad != nil {
			return
		}
		values, _ = url.ParseQuery(period.Encode())
		if again, bad := ParsePeriod(values, sunday); again != period || period.Days() < 1 {
			t.Errorf("%v came back as %v, %v", period, again, bad)
		}
	})
}
