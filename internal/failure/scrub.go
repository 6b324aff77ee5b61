package failure

// Scrubbed returns a copy of the failure in which all that the upstream wrote
// has been through scrub. An upstream may quote the key that it was sent.
func (f *Upstream) Scrubbed(scrub func(string) string) *Upstream {
	clean := *f
	clean.Code, clean.Param, clean.Message = scrub(f.Code), scrub(f.Param), scrub(f.Message)
	clean.detailCode, clean.Paths = scrub(f.detailCode), nil
	for _, path := range f.Paths {
		clean.Paths = append(clean.Paths, scrub(path))
	}
	return &clean
}
