package window

// Cuts remembers where contexts were cut. The zero value is ready.
type Cuts struct{}
