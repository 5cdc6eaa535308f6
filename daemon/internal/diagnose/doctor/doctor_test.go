package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

var protocols = []llm.Protocol{llm.Chat, llm.Responses, llm.Anthropic, llm.Gemini}

func TestAHealthyTargetTakesFourCallsInTurn(t *testing.T) {
	for _, protocol := range protocols {
		provider := healthy()
		provider.Key = dummyKey
		found := serving(t, provider).with("protocol", protocol).examine().allWell().
			has("key", rpc.CheckOK, "sk-d…cdef", "variable KEY").has("call", rpc.CheckOK, "tokens").
			has("stream", rpc.CheckOK).has("tools", rpc.CheckOK)
		var names []string
		for _, check := range found.checks {
			names = append(names, check.Name)
		}
		got := strings.Join(names, " ")
		if got != "settings key dns proxy tcp tls baseUrl model call stream tools prompt rateLimits window" {
			t.Errorf("%s: checks = %s", protocol, got)
		}
		if provider.Count() != 4 || provider.Peak() != 1 {
			t.Errorf("%s: %d calls, %d at once", protocol, provider.Count(), provider.Peak())
		}
	}
}

func TestProgressWarnsOfTheCostBeforeAnyCall(t *testing.T) {
	provider := healthy()
	d := serving(t, provider).doctor()
	var heard []rpc.Check
	warned := false
	d.Progress = func(value rpc.ProgressValue) {
		warned = warned || strings.Contains(value.Step, "tokens") && provider.Count() == 0
		if value.Check != nil {
			heard = append(heard, *value.Check)
		}
	}
	if found := runDoctor(t, d, "relay/coder"); !warned || !slices.Equal(heard, found.checks) {
		t.Errorf("warned = %v; heard %d of %d checks", warned, len(heard), len(found.checks))
	}
}

func TestRoutes(t *testing.T) {
	first, second := failingAt(1, fakeprovider.Refusal{Status: 500}), healthy()
	m := serving(t, first)
	m.settings["providers"] = object{"relay": m.provider, "twin": m.provider, "other": serving(t, second).provider}
	m.settings["routes"] = object{
		"spread": []string{
			"relay/coder",
			"other/coder",
		},
		"narrow": []string{"relay/coder", "twin/coder"},
		"alone":  []string{"other/coder"},
	}
	runDoctor(t, m.doctor(), "").
		fails("call").
		has("settings", rpc.CheckOK, "3 targets").
		has("route", rpc.CheckOK, "spread")
	if second.Count() != 4 {
		t.Errorf("a target on two routes, after one that failed, got %d calls", second.Count())
	}
	runDoctor(t, m.doctor(), "narrow").warns("route", "share one provider")
	runDoctor(t, m.doctor(), "alone").warns("route", "no fallback")
	runDoctor(t, m.doctor(), "other").allWell().has("settings", rpc.CheckOK, "1 target")
	runDoctor(t, m.doctor(), "sprad").fails("settings", "spread")
}

func TestAProviderWithoutARouteIsTriedWithAListedModel(t *testing.T) {
	runDoctor(t, serving(t, healthy()).doctor(), "relay").allWell().has("model", rpc.CheckOK, "coder")
	runDoctor(t, at(t, "http://"+testnet.ClosedAddress(t)).doctor(), "relay").fails("settings", "connection refused")
}

func TestSettings(t *testing.T) {
	d := serving(t, healthy()).doctor()
	runDoctor(t, d, "").fails("settings", "belay init")
	d.Problems = []rpc.Problem{{Message: "config.json:3: retry.maxDelay is not a duration"}}
	runDoctor(t, d, "relay/coder").fails("settings", "config.json:3").has("call", rpc.CheckOK)
}

func TestExtraChecks(t *testing.T) {
	d := serving(t, healthy()).doctor()
	d.Extra = []func(context.Context) rpc.Check{
		func(context.Context) rpc.Check { return rpc.Check{} },
		func(context.Context) rpc.Check {
			return rpc.Check{Name: "team", Status: rpc.CheckWarn, Detail: "down\x1b[2J", Fix: "Start it."}
		},
	}
	if found := runDoctor(t, d, "relay/coder").warns("team", "down"); len(found.checks) != len(layers)+2 {
		t.Errorf("checks:\n%s", found)
	}
}

func TestCancellingBlamesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	provider := fakeprovider.New(func(*fakeprovider.Call) fakeprovider.Step {
		cancel()
		return fakeprovider.Silence{}
	})
	result, err := serving(t, provider).doctor().Run(ctx, "relay/coder")
	findings{t, result.Checks}.allWell()
	if !errors.Is(err, context.Canceled) || provider.Count() != 1 {
		t.Errorf("error = %v after %d calls", err, provider.Count())
	}
}

func TestKeys(t *testing.T) {
	withKey := func(key string) findings { return serving(t, healthy()).withEnv("KEY", key).examine() }
	withKey("").fails("key", "KEY is not set", "Set KEY")
	withKey("\u200b"+dummyKey+"\n").warns("key", "hidden characters")
	withKey("sk-proj-abcdefgh...wxyz").fails("key", "shortened")
	withKey("sk–dummy–0123456789abcdef").fails("key", "outside ASCII")

	const anthropicKey = "sk-ant-api03-0123456789abcdef"
	withKey(anthropicKey).allWell()
	serving(t, healthy()).
		calling("openai", "coder").
		withEnv("KEY", anthropicKey).
		examine().
		warns("key", "key for Anthropic, not for OpenAI")
	// The test's DNS server does not know the vendor, so nothing could leave this machine.
	at(t, "https://api.openai.com").
		withEnv("KEY", anthropicKey).
		examine().
		fails("key", "key for Anthropic, not for OpenAI")

	for _, protocol := range protocols {
		strict := healthy()
		strict.Key = "another"
		serving(t, strict).
			with("protocol", protocol).
			examine().
			fails("key", "does not accept", "Put the right key in KEY").
			fails("call", "rejected the key sk-d…cdef", "Put the right key in KEY")
		if strict.Count() != 1 {
			t.Errorf("%s: a rejected key took %d calls", protocol, strict.Count())
		}
	}
}
