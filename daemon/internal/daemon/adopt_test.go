package daemon

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/records/journal"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
	"github.com/belay-llm/belay/protocol/rpc"
)

func noVariables(string) string { return "" }

// use stores a token and a call that cost a dollar.
func use(t *testing.T, p paths.Paths) (token string) {
	time.Sleep(2 * time.Millisecond) // journals' files are numbered by the clock
	call := rpc.Event{Type: rpc.EventAttempt, Time: time.Now(), Usage: &rpc.Usage{Cost: new(1.0)}}
	events, ledger := journal.Open(p.State, nil), usage.Open(p.State, nil)
	events.Record(call)
	ledger.Record(call)
	events.Close()
	ledger.Close()
	token, _, err := localtoken.LoadWithWarning(p, noVariables)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestWhatWasStoredUnderEitherRuleOpens(t *testing.T) {
	for folders := 1; folders <= 2; folders++ {
		p := paths.Under(t.TempDir())
		p.FormerState = filepath.Dir(p.State)
		former := p
		former.State = p.FormerState
		tokens := []string{use(t, former)}
		if folders == 2 {
			tokens = append(tokens, use(t, p))
		}
		for range 2 {
			if err := AdoptFormerState(p); err != nil {
				t.Fatal(err)
			}
		}
		events, _ := journal.Query(p.State, rpc.JournalParams{})
		if spent := usage.Open(p.State, nil).SpentToday(); len(events) != folders || spent != float64(folders) {
			t.Errorf("from %d folders: %d events and $%v", folders, len(events), spent)
		}
		d, err := Start(Options{Paths: p, Env: noVariables, Listen: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		for _, token := range tokens {
			if d.tokens.Find(token) == nil || d.tokens.Find("") != nil {
				t.Errorf("from %d folders: a token is no longer good", folders)
			}
		}
		d.Stop(rpc.StopParams{})
		<-d.done
	}
}
