package doctor

import (
	"encoding/json"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/server/client"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/rpc"
)

// withOutage is a machine whose route has one provider that is down and one that works.
func withOutage(t *testing.T) *testbed.Bed {
	down := fakeprovider.New(fakeprovider.Sequence(fakeprovider.Refusal{Status: 500, Message: "\x1b[2Jbroken"}))
	bed := testbed.New(t, object{
		"providers": object{"down": serving(t, down).provider, "up": serving(t, healthy()).provider},
		"routes":    object{"coding": []string{"down/coder", "up/coder"}},
		"breaker":   object{"failures": 1},
	})
	bed.Env["KEY"] = dummyKey
	return bed
}

func TestTheCommand(t *testing.T) {
	bed := withOutage(t)
	got := bed.Run("doctor", "up/coder")
	if got.Status != 0 || !strings.Contains(got.Stderr, CostNotice) ||
		strings.Contains(got.Stdout, "Fix:") {
		t.Errorf("a healthy target: %v", got)
	}
	got = bed.Run("doctor")
	if got.Status != 1 || !strings.Contains(got.Stdout, "fail  call") || !strings.Contains(got.Stdout, "Fix:") ||
		strings.Contains(got.Stdout+got.Stderr, "\x1b") || strings.Contains(got.Stdout+got.Stderr, dummyKey) {
		t.Errorf("an outage: %v", got)
	}

	asJSON := func() findings {
		var result rpc.DoctorResult
		got := bed.Run("doctor", "--json")
		if err := json.Unmarshal([]byte(got.Stdout), &result); err != nil || got.Status != 1 {
			t.Fatalf("%v: %v", err, got)
		}
		return findings{t, result.Checks}
	}
	asJSON().fails("call", "broken").has("route", rpc.CheckOK)
	bed.Configure(`{"retry": {"maxDelay": "soon"}}`)
	asJSON().fails("settings", "retry.maxDelay")
}

func TestACancelledRunIsNotCalledAPass(t *testing.T) {
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt) // or the command would inherit the ignoring
		defer signal.Reset(os.Interrupt)
	}
	silent := failingAt(2, fakeprovider.Silence{})
	bed := testbed.New(t, object{"providers": object{"slow": serving(t, silent).provider}})
	bed.Env["KEY"] = dummyKey
	run := bed.Start(bed.Command("doctor", "slow/coder"))
	testbed.Await(t, "the call that hangs", func() bool { return silent.Count() == 2 })
	run.Signal(os.Interrupt)
	if got := run.Wait(); got.Status != 130 || !strings.Contains(got.Stderr, "Cancelled") ||
		strings.Contains(got.Stdout, "0 failed") {
		t.Error(got)
	}
}

func TestTheMethods(t *testing.T) {
	bed := withOutage(t)
	bed.Serve()
	var mu sync.Mutex
	var heard []rpc.Check
	daemon, err := client.Connect(
		t.Context(),
		paths.Under(bed.Home),
		client.Options{Name: "test", OnProgress: func(value rpc.ProgressValue) {
			mu.Lock()
			defer mu.Unlock()
			if value.Check != nil {
				heard = append(heard, *value.Check)
			}
		}},
	)
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()

	result, err := client.Call(t.Context(), daemon, rpc.DoctorRun, rpc.DoctorParams{Token: json.RawMessage("1")})
	if err != nil {
		t.Fatal(err)
	}
	findings{t, result.Checks}.fails("call", "broken").has("tools", rpc.CheckOK)
	testbed.Await(t, "every check as progress", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Equal(heard, result.Checks)
	})

	status, err := client.Call(t.Context(), daemon, rpc.StatusGet, rpc.None{})
	if err != nil ||
		slices.ContainsFunc(
			status.Targets,
			func(s rpc.TargetStatus) bool { return s.State != rpc.StateReady || s.Failures > 0 },
		) {
		t.Errorf("doctor touched a breaker: %+v, %v", status.Targets, err)
	}

	list, err := client.Call(t.Context(), daemon, rpc.ModelsList, rpc.ProviderParams{Provider: "up"})
	if err != nil || !list.Live || list.Models[0].ID != "coder" {
		t.Errorf("models = %+v, %v", list, err)
	}
	if _, err := client.Call(t.Context(), daemon, rpc.ModelsList, rpc.ProviderParams{Provider: "dwon"}); err == nil {
		t.Error("an unknown provider has models")
	}
}
