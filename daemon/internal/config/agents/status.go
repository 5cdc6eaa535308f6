package agents

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-llm/belay/protocol/rpc"
)

// Status is what is known of one agent on this machine.
type Status struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Found says that its command or its settings are here.
	Found     bool   `json:"found"`
	Connected bool   `json:"connected"`
	File      string `json:"file"`
	Route     string `json:"route,omitempty"`
	// Problem is why a connected agent may not reach Belay.
	Problem string `json:"problem,omitempty"`
}

// Status looks at an agent's settings as they are now. The gateway is the URL at which Belay listens.
func (m Machine) Status(agent *Agent, gateway string) Status {
	status := Status{Name: agent.Name, Title: agent.Title, File: agent.File(m.Env)}
	_, err := exec.LookPath(agent.Name)
	status.Found = err == nil || exists(filepath.Dir(status.File))
	saved, _ := m.load(agent) // a record that cannot be read connects nothing
	edits := slices.DeleteFunc(saved.Edits, func(e edit) bool { return e.Parent })
	if len(edits) == 0 {
		return status
	}
	status.File = saved.File
	file, err := agent.read(saved.File)
	if err != nil {
		status.Problem = "its settings cannot be read"
		return status
	}
	if !edits[0].inForce(file.doc) {
		return status
	}
	status.Found, status.Connected, status.Route = true, true, saved.Route
	switch {
	case !edits[1].inForce(file.doc):
		status.Problem = edits[1].name() + " was changed in its settings"
	case saved.URL != gateway && !strings.HasSuffix(gateway, ":0"):
		status.Problem = "it calls " + saved.URL + ", but Belay listens at " + gateway
	case saved.Helper && !exists(m.program()):
		status.Problem = "the program that it starts Belay with is gone"
	case !saved.Helper && !m.HasService():
		status.Problem = "nothing starts Belay for it"
	}
	return status
}

// Check is doctor's row for the agents.
func (m Machine) Check(gateway string) func(context.Context) rpc.Check {
	return func(context.Context) rpc.Check {
		var connected, troubles, fixes []string
		for _, agent := range All {
			status := m.Status(agent, gateway)
			if status.Connected {
				connected = append(connected, agent.Title+" to "+status.Route)
			}
			if status.Problem != "" {
				troubles = append(troubles, agent.Title+": "+status.Problem)
				fixes = append(fixes, "`belay connect "+agent.Name+"`")
			}
		}
		check := rpc.Check{Name: "agents", Status: rpc.CheckOK}
		check.Detail = "none is connected, so only `belay run` protects them; `belay connect` lists them"
		if len(connected) > 0 {
			check.Detail = "connected: " + strings.Join(connected, ", ")
		}
		if len(troubles) > 0 {
			check.Status, check.Fix = rpc.CheckWarn, "Run "+strings.Join(fixes, " and ")+" again."
			check.Detail += "; " + strings.Join(troubles, "; ")
		}
		return check
	}
}
