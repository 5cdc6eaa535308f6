package alerts

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/protocol/rpc"
)

const warnAtShare = 0.8

func isSpendCap(event rpc.Event) bool {
	return event.Status == http.StatusPaymentRequired && strings.Contains(event.Message, "budget.dailySpend")
}

func (w *Watcher) watchSpend(event rpc.Event) {
	spend := w.Spend()
	if spend.Cap == nil {
		return
	}
	day := fmt.Sprint(event.Time.Format(time.DateOnly), *spend.Cap)
	spent, limit := display.Dollars(spend.Today), display.Dollars(*spend.Cap)
	var message string
	switch {
	case event.Usage.Cost == nil && w.first(cause{"unpriced", event.Target}):
		message = fmt.Sprintf(
			"The price of %s is unknown, so it cannot be counted toward budget.dailySpend. Give its price under providers.%s.models.",
			event.Target,
			providerOf(event.Target),
		)
	case spend.Today >= *spend.Cap && spend.Today > 0:
		if w.first(cause{"cap", day}) {
			message = fmt.Sprintf(
				"Today's spend of %s has reached the cap of %s (budget.dailySpend). Only models priced at zero serve until tomorrow.",
				spent,
				limit,
			)
		}
	case spend.Today >= warnAtShare**spend.Cap && spend.Today > 0 && w.first(cause{"near cap", day}):
		message = fmt.Sprintf("Today's spend of %s is over 80%% of the cap of %s (budget.dailySpend).", spent, limit)
	}
	if message != "" {
		w.tell(
			rpc.Event{Topic: rpc.TopicSpend, Message: message},
			rpc.Alert{Actions: []rpc.Action{rpc.ActionShowActivity, rpc.ActionOpenSettings}},
		)
	}
}
