package wire

import (
	"net/http"
	"testing"
)

func TestAFailedListingHasOpenAIsType(t *testing.T) {
	e := Errorf(http.StatusFailedDependency, "http_error", "No tools.").On("tools")
	if got := ErrorObject(e).Get("type").Str(); got != "external_connector_error" {
		t.Errorf("got %s", got)
	}
}
