package launch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/config/agents"
	"github.com/belay-llm/belay/daemon/internal/platform/loopback"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Belay opens no file that holds a login. It sees that the file exists, and asks the agent itself.

// beside is a file in the folder of an agent's settings.
func beside(agent *agents.Agent, env Env, name string) string {
	return filepath.Join(filepath.Dir(agent.File(env.Get)), name)
}

// UnusedPlan says how to use the subscription that command's agent is signed in to,
// if the route would leave it unused. Otherwise it is "".
func UnusedPlan(command []string, env Env, route rpc.Route) string {
	agent, argsAt := recognise(command)
	switch {
	case agent.name() == claudeCode.name() && HasClaudePlan(command[:argsAt], env):
		return "Claude Code is signed in, but through Belay your keys pay. " +
			"To use your plan until its limit, run `belay run --plan-first -- claude`."
	case agent.name() == codex.name() && !route.Plan && HasChatGPTPlan(command[:argsAt], env):
		return "Codex is signed in, but through Belay your keys pay. " +
			"To use your ChatGPT plan until its limit, put chatgpt-plan/* first in the route."
	}
	return ""
}

// HasClaudePlan reports whether Claude Code, started by program, is signed in to a subscription.
func HasClaudePlan(program []string, env Env) bool {
	stored := exists(beside(agents.ClaudeCode, env, ".credentials.json")) || env.Get(client.ClaudeLoginVariable) != ""
	if !stored && runtime.GOOS != "darwin" { // there the login is in the keychain
		return false
	}
	env = slices.Clone(env)
	env.Unset("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
	method := claudeAuthMethod(program, env)
	return isPlanMethod(method) || stored && method == ""
}

// HasChatGPTPlan reports whether Codex, started by program, is signed in to a subscription.
func HasChatGPTPlan(program []string, env Env) bool {
	if !exists(beside(agents.Codex, env, "auth.json")) {
		return false
	}
	status := askAgent(program, env, "login", "status")
	return status == "" || strings.Contains(status, "ChatGPT")
}

// claudeAuthMethod is "" if Claude Code does not say.
func claudeAuthMethod(program []string, env Env) string {
	return gjson.Get(askAgent(program, env, "auth", "status"), "authMethod").Str
}

func isPlanMethod(method string) bool { return method == "claude.ai" || method == "oauth_token" }

// checkClaudePlan returns an error if Claude Code, left to itself, would not use its plan, or would call the gateway.
func checkClaudePlan(program []string, env Env, gateway string) error {
	file := agents.ClaudeCode.File(env.Get)
	settings, _ := os.ReadFile(file) // what cannot be read sets nothing
	settings, _ = hujson.Standardize(settings)
	if pointsAt(gjson.GetBytes(settings, "env.ANTHROPIC_BASE_URL").Str, gateway) {
		return fmt.Errorf("%s points Claude Code at Belay, which must not see its login. "+
			"Run `belay disconnect claude`, or remove ANTHROPIC_BASE_URL there", file)
	}
	switch method := claudeAuthMethod(program, env); {
	case method == "" || isPlanMethod(method):
		return nil
	case method == "none":
		return errors.New("there is no plan to use, because Claude Code is not signed in. " +
			"Run `claude auth login`, or leave out --plan-first")
	default:
		return fmt.Errorf("the settings of Claude Code make it use %q in place of a plan. "+
			"Remove that (`claude auth status` shows it), or leave out --plan-first", method)
	}
}

// pointsAt reports whether a base URL is the gateway's, under any of this machine's names.
func pointsAt(baseURL, gateway string) bool {
	address, err := url.Parse(strings.TrimSpace(baseURL))
	return err == nil && loopback.Is(address.Hostname()) && strings.HasSuffix(gateway, ":"+address.Port())
}

// askAgent is all that one of an agent's quick commands prints, whatever its exit status.
func askAgent(program []string, env Env, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
	cmd.Env, cmd.WaitDelay = env, time.Second
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
