package access

import (
	"testing"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestOnlyTheLocalTokenCanCarryAModel(t *testing.T) {
	tokens := NewTokens("local~1", nil)
	caller := tokens.Await(t.Context(), localtoken.ForAnyModel("local~1", "a/m,b/*"))
	if caller == nil || !caller.anyModel || caller.model != "a/m,b/*" {
		t.Errorf("got %+v", caller)
	}
	run := tokens.Open(rpc.RunParams{})
	for _, token := range []string{"~", "local", "local~1~!", localtoken.ForAnyModel("other", ""), run.Token + "~"} {
		if tokens.Await(t.Context(), token) != nil {
			t.Errorf("%q was accepted", token)
		}
	}
}
