package testkit

import "fmt"

// Save has Codex write a value, given as JSON, to its config.toml, as the desktop app's settings do.
func (c *Codex) Save(keyPath, value string) {
	c.t.Helper()
	if c.call("config/value/write", fmt.Sprintf(`{"keyPath":%q,"value":%s,"mergeStrategy":"upsert"}`, keyPath, value)).Null() {
		c.t.Fatalf("Codex did not save %s: %s", keyPath, c.Stderr())
	}
}
