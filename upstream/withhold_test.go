package upstream

import (
	"net/http"
	"testing"

	"github.com/statefuld/statefuld/internal/failure"
	"github.com/statefuld/statefuld/internal/wire"
)

func TestAMisfitFromTheFarSideIsFinalWhateverItsWords(t *testing.T) {
	f := failure.Read(0, wire.ErrorFrame(wire.AsError(&Misfit{Param: "tools", Reason: "The rate limit was exceeded."})))
	f.Relayed = true
	settleFarMisfit(f)
	if e := f.ForClient(); !failure.IsLasting(f) || e.Code != wire.CodeMisfit || e.Status != http.StatusUnprocessableEntity {
		t.Errorf("got %+v", *e)
	}
}
