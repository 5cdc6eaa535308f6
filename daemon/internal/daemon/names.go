package daemon

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/belay-llm/belay/protocol/rpc"
)

// sessionNames remembers what the latest sessions are called.
type sessionNames struct{ byID *lru.Cache[string, string] }

func newSessionNames() sessionNames {
	byID, _ := lru.New[string, string](1024) // it fails only for a size below 1
	return sessionNames{byID}
}

// record keeps the fuller of two names: an agent's side requests, as for a title, do not give its folder.
func (n sessionNames) record(event *rpc.Event) {
	if event.Type != rpc.EventStarted {
		return
	}
	known, _ := n.byID.Get(event.Session)
	if len(event.SessionName) > len(known) {
		n.byID.Add(event.Session, event.SessionName)
	}
}

// of returns the names of the sessions that a status mentions.
func (n sessionNames) of(status *rpc.Status) map[string]string {
	names := map[string]string{}
	add := func(id string) {
		if name, known := n.byID.Peek(id); known {
			names[id] = name
		}
	}
	for _, request := range status.Requests {
		add(request.Session)
	}
	for _, session := range status.Sessions {
		add(session.Session)
	}
	for _, budget := range status.Budgets {
		add(budget.Session)
	}
	return names
}
