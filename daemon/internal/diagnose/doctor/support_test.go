package doctor

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/daemon/internal/diagnose/probe"
	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/rpc"
)

const (
	dummyKey = "sk-dummy-0123456789abcdef"
	// host is the only name that the tests' DNS server knows.
	host = "provider.test"
)

type object = map[string]any

// obliging does what each question asks. Its text is one piece, so a slow machine cannot make it look buffered.
func obliging(call *fakeprovider.Call) fakeprovider.Step {
	if len(call.Tools) > 0 {
		return fakeprovider.Answer{
			ToolCalls: []fakeprovider.ToolCall{{Name: call.Tools[0].Name, Arguments: `{"word":"hello"}`}},
		}
	}
	return fakeprovider.Answer{Text: "OK"}
}

// failingAt is obliging but for one call: 1 is the minimal one, 2 the stream and 3 the tool call.
func failingAt(number int, step fakeprovider.Step) *fakeprovider.Provider {
	return &fakeprovider.Provider{Models: []string{"coder"}, Script: func(call *fakeprovider.Call) fakeprovider.Step {
		if call.Number == number {
			return step
		}
		return obliging(call)
	}}
}

func healthy() *fakeprovider.Provider { return failingAt(0, nil) }

// only serves some paths, and gives Go's own 404 for the rest.
func only(handler http.Handler, paths ...string) *http.ServeMux {
	mux := http.NewServeMux()
	for _, path := range paths {
		mux.Handle(path, handler)
	}
	return mux
}

// machine is a user's settings and environment, with one provider.
type machine struct {
	t                  *testing.T
	name, model        string
	provider, settings object
	env                map[string]string
}

func at(t *testing.T, baseURL string) *machine {
	return &machine{t: t, name: "relay", model: "coder", settings: object{}, env: map[string]string{"KEY": dummyKey},
		provider: object{"protocol": "openai-chat", "baseUrl": baseURL, "apiKeyEnv": "KEY"}}
}

func serving(t *testing.T, handler http.Handler) *machine {
	return at(t, testnet.Serve(t, handler).URL)
}

func (m *machine) with(name string, value any) *machine {
	m.provider[name] = value
	return m
}

func (m *machine) withEnv(name, value string) *machine {
	m.env[name] = value
	return m
}

func (m *machine) calling(name, model string) *machine {
	m.name, m.model = name, model
	return m
}

func (m *machine) doctor() Doctor {
	m.t.Helper()
	all := object{"providers": object{m.name: m.provider}}
	maps.Copy(all, m.settings)
	data, _ := json.Marshal(all)
	settings, err := config.FromJSON(data)
	if err != nil {
		m.t.Fatal(err)
	}
	env := func(name string) string { return m.env[name] }
	client := upstream.New(env)
	client.Resolver = testnet.Resolver(m.t, host)
	m.t.Cleanup(client.Close)
	return Doctor{Prober: probe.Prober{Client: client, Keys: keystore.NewRing(nil), Env: env}, Settings: settings}
}

func (m *machine) examine() findings {
	m.t.Helper()
	return runDoctor(m.t, m.doctor(), m.name+"/"+m.model)
}

type findings struct {
	t      *testing.T
	checks []rpc.Check
}

// runDoctor also holds every run to what is true of all: no secrets, a fix for
// each complaint, and nothing checked after a target's first failure.
func runDoctor(t *testing.T, d Doctor, subject string) findings {
	t.Helper()
	result, err := d.Run(t.Context(), subject)
	if err != nil {
		t.Fatal(err)
	}
	stopped := map[string]bool{}
	for _, check := range result.Checks {
		text := check.Detail + check.Fix
		if strings.Contains(text, dummyKey) || strings.Contains(text, "hunter2") || strings.ContainsAny(text, "\x1b\n") ||
			strings.Contains(text, "%!") {
			t.Errorf("unfit to show: %+v", check)
		}
		if complains := check.Status == rpc.CheckFail || check.Status == rpc.CheckWarn; complains == (check.Fix == "") {
			t.Errorf("a fix belongs to complaints, and to each of them: %+v", check)
		}
		if check.Target != "" && stopped[check.Target] && check.Status != rpc.CheckSkip {
			t.Errorf("checked after a failure: %+v", check)
		}
		stopped[check.Target] = stopped[check.Target] ||
			check.Status == rpc.CheckFail && !strings.Contains(check.Detail, "does not accept")
	}
	return findings{t, result.Checks}
}

// has wants a check with a status, and some words in its detail or fix.
func (f findings) has(name string, status rpc.CheckStatus, words ...string) findings {
	f.t.Helper()
	for _, check := range f.checks {
		if check.Name != name || check.Status != status {
			continue
		}
		f.t.Logf("%s %s: %s -> %s", status, name, check.Detail, check.Fix)
		for _, word := range words {
			if !strings.Contains(check.Detail+" "+check.Fix, word) {
				f.t.Errorf("%s lacks %q: %+v", name, word, check)
			}
		}
		return f
	}
	f.t.Errorf("no %s for %s in\n%s", status, name, f)
	return f
}

func (f findings) fails(name string, words ...string) findings {
	f.t.Helper()
	return f.has(name, rpc.CheckFail, words...)
}

func (f findings) warns(name string, words ...string) findings {
	f.t.Helper()
	return f.has(name, rpc.CheckWarn, words...).lacks(rpc.CheckFail)
}

func (f findings) allWell() findings {
	f.t.Helper()
	return f.lacks(rpc.CheckFail).lacks(rpc.CheckWarn)
}

func (f findings) lacks(status rpc.CheckStatus) findings {
	f.t.Helper()
	for _, check := range f.checks {
		if check.Status == status {
			f.t.Errorf("unexpected: %+v", check)
		}
	}
	return f
}

func (f findings) String() (text string) {
	for _, check := range f.checks {
		text += strings.Join([]string{check.Target, check.Name, string(check.Status), check.Detail, "\n"}, " ")
	}
	return text
}
