package launch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/protocol/rpc"
)

// The models that the agents ask for when nothing says otherwise.
const (
	claudeDefaultModel = "claude-opus-5-6"
	codexDefaultModel  = "gpt-6.3-astra"
)

// OwnModel is the model that command's agent will ask for, as far as its arguments, variables and user's
// settings say. It is "" for an agent that Belay gives a model to, and for a program that it does not know.
func OwnModel(command []string, env Env) string {
	agent, argsAt := recognise(command)
	switch {
	case slices.Equal(agent.names, claudeCode.names):
		return claudeModel(command[argsAt:], env)
	case slices.Equal(agent.names, codex.names):
		return cmp.Or(flagValue(command[argsAt:], "--model", "-m"), agents.Codex.OwnModel(env.Get), codexDefaultModel)
	}
	return ""
}

// TakeRoute sets the route that the agent's own model takes. It returns
// a notice if another model is going to answer, and otherwise "".
func (g *Gateway) TakeRoute(route rpc.Route, asked string) (notice string) {
	g.Route = route
	first := route.Targets[0]
	_, model, _ := strings.Cut(first, "/")
	switch {
	case first == asked || catalog.Answers(model, asked):
		// The agent knows its own models' windows, and its user may change models.
		g.Route.ContextWindow = 0
		return ""
	case route.Name == asked && catalog.Maker(asked) == "": // The agent was told to ask for a route.
		return ""
	}
	return fmt.Sprintf("%s will answer in place of %s, which the agent may go on showing (route %q).",
		first, asked, route.Name)
}

func claudeModel(args []string, env Env) string {
	model := cmp.Or(flagValue(args, "--model"), env.Get("ANTHROPIC_MODEL"), agents.ClaudeCode.OwnModel(env.Get))
	model = strings.TrimSuffix(model, "[1m]")
	switch model {
	case "", "default", "best", "opusplan":
		return claudeDefaultModel
	case "opus", "sonnet", "haiku", "fable":
		return "claude-" + model
	default:
		return model
	}
}

// flagValue returns the last value that a flag is given, or "".
func flagValue(args []string, spellings ...string) (value string) {
	for i, arg := range args {
		name, joined, isJoined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return value
		case !slices.Contains(spellings, name):
		case isJoined:
			value = joined
		case i+1 < len(args):
			value = args[i+1]
		}
	}
	return value
}
