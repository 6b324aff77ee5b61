package testkit

// Models returns the models that Codex offers in its picker, in order.
func (c *Codex) Models() []string {
	c.t.Helper()
	var names []string
	for model := range c.call("model/list", "{}").Get("data").Elements() {
		names = append(names, model.Get("model").Str())
	}
	return names
}
