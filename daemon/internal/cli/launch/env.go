package launch

import (
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Env is an environment, as os.Environ gives it.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if defines(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// Set replaces a variable.
func (e *Env) Set(name, value string) {
	e.Unset(name)
	*e = append(*e, name+"="+value)
}

// Unset removes variables.
func (e *Env) Unset(names ...string) {
	for _, name := range names {
		*e = slices.DeleteFunc(*e, func(entry string) bool { return defines(entry, name) })
	}
}

func defines(entry, name string) bool {
	key, _, found := strings.Cut(entry, "=")
	return found && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}

// bypassProxy keeps calls to the gateway, and its token, away from an HTTP proxy.
// Programs differ in which spelling they read, so both get the whole list.
func (e *Env) bypassProxy(gateway string) {
	hosts := e.Get("NO_PROXY") + "," + e.Get("no_proxy") + ",localhost,127.0.0.1"
	if address, err := url.Parse(gateway); err == nil {
		hosts += "," + address.Hostname()
	}
	var list []string
	for host := range strings.SplitSeq(hosts, ",") {
		host = strings.TrimSpace(host)
		if host != "" && !slices.Contains(list, host) {
			list = append(list, host)
		}
	}
	if slices.Contains(list, "*") { // most programs take it as a wildcard only on its own
		list = []string{"*"}
	}
	e.Set("NO_PROXY", strings.Join(list, ","))
	e.Set("no_proxy", strings.Join(list, ","))
}

// KeyVariables names the variables that hold the keys of a route's providers,
// given each provider's apiKeyEnv. Belay uses them, so the agent has no need to.
// A name such as GITHUB_TOKEN is left out, since the agent's tools may need it.
func KeyVariables(route rpc.Route, apiKeyEnv func(provider string) string) []string {
	var names []string
	for _, target := range route.Targets {
		provider, _, _ := strings.Cut(target, "/")
		if preset, known := catalog.PresetNamed(provider); known {
			names = append(names, preset.KeyVariables...)
		}
		if name := apiKeyEnv(provider); strings.Contains(strings.ToUpper(name), "KEY") {
			names = append(names, name)
		}
	}
	return names
}
