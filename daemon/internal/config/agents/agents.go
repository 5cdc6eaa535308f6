// Package agents knows the settings of the agents that Belay can connect. It
// points them at the gateway for good, and undoes that.
package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Env looks up a variable.
type Env func(string) string

// Home is the user's folder.
func (env Env) Home() string {
	if runtime.GOOS == "windows" {
		return env("USERPROFILE")
	}
	return env("HOME")
}

// ConfigHome is the XDG folder for settings, which OpenCode uses on every system.
func (env Env) ConfigHome() string {
	return cmp.Or(env("XDG_CONFIG_HOME"), filepath.Join(env.Home(), ".config"))
}

// Link is an agent's way to the gateway.
type Link struct {
	// URL is the origin, without /v1.
	URL   string
	Token string
	Route rpc.Route
	// Model is the route as the user named it, or "" to follow the default.
	Model string

	// helper is the command that starts the daemon and prints a token.
	helper    []string
	tokenFile string
	since     time.Time
}

// anyModelToken lets the route serve whatever name the agent asks for, even that of a route that has been renamed.
func (l Link) anyModelToken() string { return localtoken.ForAnyModel(l.Token, l.Model) }

// Agent is a program whose settings Belay can change.
type Agent struct {
	// Name is its command.
	Name, Title string
	// File is its user's own settings.
	File func(Env) string

	parse func(text string) (document, error)
	// settings begin with the one that sends calls to Belay.
	settings func(Link) []setting
	// hasHelper reports whether the agent can start the daemon by itself.
	hasHelper func(Link) bool
	// plainJSON and noByteOrderMark say what the agent needs of its file, or else ignores all of it.
	plainJSON, noByteOrderMark bool
}

// All are the agents that can be connected.
var All = []*Agent{ClaudeCode, Codex, OpenCode, Cline}

// Named finds an agent by its command or its title.
func Named(name string) (*Agent, error) {
	var names []string
	for _, agent := range All {
		if strings.EqualFold(name, agent.Name) || strings.EqualFold(strings.ReplaceAll(name, "-", " "), agent.Title) {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return nil, fmt.Errorf("there is no agent %q; name one of %s", name, strings.Join(names, ", "))
}

// helperInterval is how long an agent goes without running its helper before a request.
const helperInterval = 10 * time.Second

// OwnModel is the model that the agent's settings name, or "".
func (a *Agent) OwnModel(env Env) string {
	file, err := a.read(a.File(env))
	if err != nil {
		return ""
	}
	return strings.Trim(file.doc.get([]string{"model"}), `'"`)
}

func always(Link) bool { return true }
func never(Link) bool  { return false }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// shellLine writes a command for sh or, on Windows, cmd.
func shellLine(command []string) string {
	words := slices.Clone(command)
	for i, word := range words {
		switch {
		case strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./") == "":
		case runtime.GOOS == "windows":
			words[i] = `"` + word + `"`
		default:
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
