package main

import (
	"context"
	"fmt"
	"time"

	"github.com/statefuld/statefuld/httpapi"
	"github.com/statefuld/statefuld/internal/web"
)

// A searchFinding is what came of one small search.
type searchFinding struct {
	Service      string `json:"service"`
	Answered     bool   `json:"answered"`
	Milliseconds int64  `json:"milliseconds"`
	Error        string `json:"error,omitempty"` // has the cause and the fix
}

func (f *searchFinding) Text() string {
	if !f.Answered {
		return fmt.Sprintf("The search with %s failed: %s\n", f.Service, f.Error)
	}
	return fmt.Sprintf("The search with %s worked, in %d ms.\n", f.Service, f.Milliseconds)
}

// trySearch makes one search, if the flags or the config file's table name a service.
// It fails only for settings with which serve would not start.
func (c *doctorCmd) trySearch(ctx context.Context, table httpapi.Search) error {
	s, err := c.over(table, c.Config)
	if err != nil || s.Service == "" {
		return err
	}
	settings := web.Config{Service: s.Service, URL: s.URL, Key: s.Key, Advise: advise}
	if c.Config != "" {
		settings.Advise = adviseInFile
	}
	engine, err := web.New(settings)
	if err != nil {
		return err
	}
	defer engine.Close()
	began := time.Now()
	err = engine.Check(ctx)
	c.searched = &searchFinding{Service: s.Service, Answered: err == nil, Milliseconds: time.Since(began).Milliseconds()}
	if err != nil {
		c.searched.Error = err.Error()
	}
	return nil
}
