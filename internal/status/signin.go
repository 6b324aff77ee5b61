package status

import (
	_ "embed"
	"html/template"
	"net/http"
)

var (
	//go:embed signin.html
	signInMarkup string
	//go:embed signin.css
	signInStyle string
)

// SignIn tells a reader who is signed in. It is zero on a server that asks for no key.
type SignIn struct {
	Name string // the label of the reader's key
	URL  string // where the form that signs out is sent; empty if the key came in a header that we cannot take back
}

// SignInPage asks a browser for a key.
type SignInPage struct {
	URL  string // where the form is sent
	Hint string // why the reader is asked again
}

// Style is the style sheet that the page's policy allows.
func (SignInPage) Style() template.CSS { return template.CSS(style) } //nolint:gosec // This is our own file.

// Render returns the page, and sets the headers that must be sent with it.
func (p SignInPage) Render(h http.Header) ([]byte, error) { return render(h, "signin", p) }
