package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/statefuld/statefuld/cmd/statefuld/internal/apiclient"
	"github.com/statefuld/statefuld/cmd/statefuld/internal/usage"
	"github.com/statefuld/statefuld/internal/baseurl"
	"github.com/statefuld/statefuld/internal/disk"
	"github.com/statefuld/statefuld/internal/ledger"
	"github.com/statefuld/statefuld/internal/status"
)

const (
	usageTimeout  = 30 * time.Second
	maxUsageReply = 64 << 20
)

// usageCmd is the flags of usage.
type usageCmd struct {
	Days   string `placeholder:"N" help:"How many days to show. The default is 30." more:"The counts are kept for 400 days."`
	From   string `placeholder:"YYYY-MM-DD" help:"The first day to show, in UTC."`
	To     string `placeholder:"YYYY-MM-DD" help:"The last day to show. The default is today."`
	Period string `placeholder:"NAME" help:"Show today, yesterday, this-week, last-week, this-month or last-month."`
	Server string `xor:"source" placeholder:"URL" help:"Ask this statefuld, with the key in STATEFULD_SERVER_KEY. The default is the server that the config file names, if it names one."`
	Local  bool   `xor:"source" help:"Show the runs and the service of this machine, even if the config file names a server."`
	Config string `env:"STATEFULD_CONFIG" placeholder:"FILE" help:"The config file, in place of statefuld/config.toml in your config folder."`
}

// Run prints the table.
func (c *usageCmd) Run(ctx context.Context, con console) error {
	period, bad := ledger.ParsePeriod(url.Values{"days": {c.Days}, "from": {c.From}, "to": {c.To}, "period": {c.Period}}, time.Now())
	if bad != nil {
		return fmt.Errorf("--%s %s", bad.Param, strings.TrimSuffix(bad.Problem, "."))
	}
	q := period.Of("")
	where, rows, err := c.read(ctx, q)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(con.out, "Usage on %s, from %s to %s (UTC)\n\n%s", where, q.From, q.To, usage.Table(rows))
	return err
}

func (c *usageCmd) read(ctx context.Context, q ledger.Query) (where string, rows []ledger.Row, err error) {
	if !c.Local {
		server, err := c.chooseServer()
		if err != nil {
			return "", nil, err
		}
		if server.url != "" {
			rows, err = server.usage(ctx, q)
			return server.name, rows, err
		}
	}
	book, err := openBook(nil)
	if err != nil {
		return "", nil, err
	}
	defer book.Close(ctx)
	rows, err = book.Read(ctx, q)
	return "this machine", rows, err
}

// chooseServer returns the server of --server, or else that of the config file. With neither, its url is "".
func (c *usageCmd) chooseServer() (usageServer, error) {
	address := strings.TrimSpace(c.Server)
	if address == "" {
		saved, err := savedServer(c.Config)
		if err != nil || saved.URL == "" {
			return usageServer{}, err
		}
		address = saved.URL
	}
	key, err := serverKey(address, c.Config)
	return usageServer{serverSource(address), address, key}, err
}

// openBook opens the usage that this user's runs of Codex and their service share.
func openBook(log *slog.Logger) (*usage.Book, error) {
	dir, err := disk.StatePath("usage")
	if err != nil {
		return nil, fmt.Errorf("cannot find the folder for usage: %w", err)
	}
	return usage.Open(dir, log), nil
}

// A usageServer is a statefuld that can be asked for its usage.
type usageServer struct {
	modelSource
	url, key string
}

func (s usageServer) usage(ctx context.Context, q ledger.Query) ([]ledger.Row, error) {
	base, err := baseurl.Parse(s.url)
	if err != nil {
		return nil, errors.New("--server must be an http or https URL, such as https://statefuld.example.com/v1")
	}
	address, query := base.JoinPath("usage"), url.Values{"from": {string(q.From)}, "to": {string(q.To)}}.Encode()
	if address.RawQuery != "" {
		query = address.RawQuery + "&" + query
	}
	address.RawQuery = query
	client := apiclient.Client{MaxBody: maxUsageReply, Header: http.Header{}}
	if s.key != "" {
		client.Header.Set("Authorization", "Bearer "+s.key)
	}
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	answer, err := client.Fetch(ctx, http.MethodGet, address.String(), nil)
	var rows []ledger.Row
	if err == nil {
		rows, err = usage.ParseRows(answer)
	}
	if err != nil {
		err = cmp.Or(s.explain(err), fmt.Errorf("%s did not list its usage: %.300s", s.name, oneLine(err)))
		return nil, fmt.Errorf("%s (--local shows this machine's usage)", status.Visible(err.Error()))
	}
	return rows, nil
}
