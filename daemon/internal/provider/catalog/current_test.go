package catalog

import (
	"reflect"
	"slices"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestTheAgentsDefaultModels(t *testing.T) {
	for _, c := range []struct {
		preset, id    string
		window        int
		input, output float64
	}{
		{"anthropic", "claude-opus-5-6", 1_000_000, 4, 20},
		{"bedrock", "global.anthropic.claude-opus-5-6-v1", 1_000_000, 4, 20},
		{"openrouter", "anthropic/claude-opus-5.6", 1_000_000, 4, 20},
		{"openai", "gpt-6.3-astra", 1_050_000, 8, 40},
	} {
		m := lookup(c.preset, c.id)
		if m.ContextWindow != c.window || m.MaxOutput != 128_000 || m.PriceEstimated || !m.ThinksUnasked ||
			m.Price.Input != c.input || m.Price.Output != c.output {
			t.Errorf("%s/%s: %+v at %+v", c.preset, c.id, m, m.Price)
		}
	}
}

func TestTheLimitForARequestThatHasNone(t *testing.T) {
	for id, want := range map[string]int{
		"claude-opus-5-6": 128_000, "claude-haiku-4-5": 64_000, "claude-sonnet-4-0": 32_000, "claude-3-5-haiku": 8192,
	} {
		if got := lookup("", id).Rules.DefaultOutput; got != want {
			t.Errorf("%s would be asked for %d tokens, not %d", id, got, want)
		}
	}
	if m := lookup("zai", "glm-4.5"); m.MaxOutput == 0 || m.Rules.MaxOutput != 0 {
		t.Errorf("an unconfirmed limit should be shown, and not enforced: %+v", m)
	}
}

func TestEffortNone(t *testing.T) {
	for id, want := range map[string]bool{
		"gpt-6-sol": true, "gpt-6.1-terra": true, "gpt-6-luna": true,
		"gpt-6.1-sol": false, "gpt-6.3-astra": false, "gpt-6-astra": false, "gpt-7-sol": false,
	} {
		for _, preset := range []string{"openai", ""} {
			efforts := lookup(preset, id).Rules.Efforts
			if slices.Contains(efforts, llm.EffortNone) != want || !slices.Contains(efforts, "max") {
				t.Errorf("%s/%s takes %v", preset, id, efforts)
			}
		}
	}
}

func TestThinksUnasked(t *testing.T) {
	for id, want := range map[string]bool{
		"claude-sonnet-5-6": true, "gpt-5": true, "gpt-5.3-codex": true, "o3": true, "gemini-3.8-flash": true,
		"gemini-pro-latest": true, "claude-sonnet-4-6": false, "gpt-5.2": false, "gpt-4o": false, "some-model": false,
	} {
		if lookup("", id).ThinksUnasked != want {
			t.Errorf("%s: it should be %v", id, want)
		}
	}
}

func TestANewModelIsEstimatedFromTheNearestEarlierOne(t *testing.T) {
	for _, c := range [][3]string{
		{"anthropic", "claude-opus-9-9", "claude-opus-5-6"},
		{"anthropic", "claude-opus-5-10-20270301", "claude-opus-5-6"},
		{"anthropic", "claude-opus-4-9", "claude-opus-4-8"},
		{"anthropic", "claude-haiku-10", "claude-haiku-5-5"},
		{"anthropic", "claude-opus-latest", "claude-opus-5-6"},
		{"anthropic", "claude-ballad-6", "claude-opus-5-6"},
		{"bedrock", "us.anthropic.claude-sonnet-6-v1:0", "anthropic.claude-sonnet-5-6"},
		{"openai", "gpt-sol-preview", "gpt-6.2-sol"},
		{"openai", "gpt-6.4-sol", "gpt-6.2-sol"},
		{"openai", "gpt-7-luna-preview", "gpt-6-luna"},
		{"openai", "gpt-7-nova", "gpt-6.3-astra"},
		{"openrouter", "anthropic/claude-opus-6", "anthropic/claude-opus-5.6"},
		{"deepseek", "deepseek-v5-pro", "deepseek-v4-pro"},
	} {
		got, earlier := lookup(c[0], c[1]), lookup(c[0], c[2])
		if !got.PriceEstimated || !got.WindowEstimated || earlier.PriceEstimated || got.ID != c[1] || got.NoImages {
			t.Errorf("%s is not marked as an estimate: %+v", c[1], got)
		}
		// Rules go by name, so an alias and a new line have only their family's.
		ruledAlike := got.MaxOutput == earlier.MaxOutput && reflect.DeepEqual(got.Rules, earlier.Rules) ||
			parseName(c[1]).version == 0 || c[1] == "claude-ballad-6" || c[1] == "gpt-7-nova"
		if !reflect.DeepEqual(got.Price, earlier.Price) || got.ContextWindow != earlier.ContextWindow || !ruledAlike {
			t.Errorf("%s is not like %s: %+v at %+v", c[1], c[2], got, got.Price)
		}
	}
	for _, c := range [][2]string{{"anthropic", "my-model"}, {"azure", "gpt"}, {"ollama", "gpt-7"}, {"", "claude-opus-9"}} {
		if got := lookup(c[0], c[1]); got.ContextWindow != 0 || got.PriceEstimated {
			t.Errorf("%v was guessed at: %+v", c, got)
		}
	}
}

func TestTheUserIsBelievedFirstAndThenTheProvider(t *testing.T) {
	preset, _ := PresetNamed("anthropic")
	stated := rpc.ModelSettings{ContextWindow: 2_000_000}
	m := preset.Model("claude-opus-9", stated, rpc.ModelSettings{})
	if m.ContextWindow != 2_000_000 || m.WindowEstimated || !m.WindowMayBeWider || !m.PriceEstimated {
		t.Errorf("%+v", m)
	}
	m = preset.Model("claude-opus-9", stated, rpc.ModelSettings{ContextWindow: 9, Price: &rpc.Price{Input: 1}})
	if m.ContextWindow != 9 || m.WindowMayBeWider || m.PriceEstimated {
		t.Errorf("%+v", m)
	}
}

func TestALongPromptCostsMore(t *testing.T) {
	listed := lookup("openai", "gpt-6.3-astra")
	own := Lookup("openai", "gpt-6.3-astra", rpc.ModelSettings{Price: &rpc.Price{Input: 1}})
	for _, c := range []struct {
		model Model
		usage llm.Usage
		want  float64
	}{
		{listed, llm.Usage{Input: 272_000}, 2.176},
		{listed, llm.Usage{Input: 100_000, CacheRead: 200_000, Output: 1000}, 1.82},
		{own, llm.Usage{Input: 500_000}, 0.5},
	} {
		if got, _ := c.model.Cost(c.usage); got != c.want {
			t.Errorf("%+v cost %v, not %v", c.usage, got, c.want)
		}
	}
}

func TestResellersSpellings(t *testing.T) {
	for _, c := range [][3]string{
		{"anthropic", "claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001"},
		{"bedrock", "claude-haiku-4-5-20251001", "anthropic.claude-haiku-4-5"},
		{"bedrock", "us.anthropic.claude-opus-5-6", "us.anthropic.claude-opus-5-6"},
		{"openrouter", "claude-opus-5-6", "anthropic/claude-opus-5.6"},
		{"openrouter", "gpt-6.3-astra", "openai/gpt-6.3-astra"},
		{"openrouter", "openai/gpt-6.3-astra", "openai/gpt-6.3-astra"},
		{"openrouter", "some-model", "some-model"},
	} {
		preset, _ := PresetNamed(c[0])
		if got := preset.Spell(c[1]); got != c[2] || !Answers(got, c[1]) {
			t.Errorf("%s spells %s as %s", c[0], c[1], got)
		}
	}
	if Answers("claude-opus-5-5", "claude-opus-5-6") || Answers("claude-sonnet-5-6", "claude-opus") ||
		!Answers("claude-opus-5-5", "claude-opus") {
		t.Error("another model is taken for the one that was asked for, or the reverse")
	}
}
