package alerts

import (
	"testing"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

func TestAMoveByHandIsNoNewsAndSilencesNone(t *testing.T) {
	l := listen()
	l.hear(t, "", rpc.Event{Type: rpc.EventDone, Target: "b/m", Fallback: true, ByHand: true})
	l.hear(t, "b/m has taken over", fallbackAnswers)
}

func TestAFailureWithAKnownResetOffersToWait(t *testing.T) {
	l, reset := listen(), time.Now().Add(3*time.Hour)
	l.hear(t, "A limit resets", rpc.Event{Type: rpc.EventFailed, Target: "a/m", Class: "rate_limit", Until: reset})
	if alert := l.alerts[0]; alert.Actions[0] != rpc.ActionWaitForReset || !alert.Until.Equal(reset) {
		t.Errorf("%+v", alert)
	}
}

func TestAKeyThatWasRejectedBeforeTheStartIsToldOnce(t *testing.T) {
	l := listen()
	l.Remind(
		[]rpc.TargetStatus{{Target: "a/m", Class: "auth"}, {Target: "a/n", Class: "auth"}, {Target: "b/m", Class: "server"}},
	)
	if len(l.alerts) != 1 || l.alerts[0].Provider != "a" || l.alerts[0].Actions[0] != rpc.ActionSetKey {
		t.Errorf("%+v", l.alerts)
	}
}
