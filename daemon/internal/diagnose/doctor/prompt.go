package doctor

import (
	"fmt"

	"github.com/belay-llm/belay/daemon/internal/diagnose/probe"
	"github.com/belay-llm/belay/daemon/internal/display"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	// promptWords is past the 2,048 and 4,096 tokens at which local servers cut by default.
	promptWords = 6000
	// leastCount is the smallest count of tokens that is taken for a real one, and not for a relay's stand-in.
	leastCount = 1000
)

// prompt looks for a server that cuts what does not fit, and says nothing.
func (e *exam) prompt() verdict {
	if vendor, isVendor := e.vendor(); isVendor {
		return skipped("not needed: %s refuses a prompt that is too long, and cuts none", vendor.Title)
	}
	if window := e.model.ContextWindow; window > 0 && window < promptWords*5/4 {
		return skipped("not needed: Belay keeps to the model's window of %s tokens", display.Count(window))
	}
	answer := e.endpoint.Ask(e.ctx, e.model, probe.Long(promptWords))
	words, counted := display.Count(promptWords), answer.Usage.Prompt()
	switch failure := answer.Failure; {
	case failure != nil && failure.Class == llm.ClassContextOverflow:
		return warned("the server refuses a prompt of %s words, less than an agent starts with", words).
			withFix("%s", e.windowFix())
	case failure != nil:
		return skipped("cannot be told, because the call failed: %s", describe(answer.Exchange))
	case counted < leastCount:
		return skipped("cannot be told, because the server gives no true count for a prompt of %s words%s",
			words, e.dollars(promptWords))
	case counted < promptWords*4/5: // each word is a token at least
		return warned("the server cuts prompts: of %s words, the model was given %s tokens%s",
			words, display.Count(counted), e.dollars(counted)).withFix("%s", e.windowFix())
	}
	return passed("a prompt of %s words arrived whole%s%s", words, cost(answer), e.dollars(counted))
}

func (e *exam) windowFix() string {
	how := "Raise the server's context size (OLLAMA_CONTEXT_LENGTH, llama-server -c, or Context Length in LM Studio)"
	return fmt.Sprintf("%s to %s or more. Or set %s to the real size, so that longer requests pass it by.",
		how, display.Count(agentTurn), e.setting("models."+e.model.ID+".contextWindow"))
}

// dollars is what some input costs, to append to a detail, or "" if that is nothing or unknown.
func (e *exam) dollars(tokens int) string {
	if e.model.Price == nil || e.model.Price.Input == 0 {
		return ""
	}
	return " (about " + display.Dollars(float64(tokens)*e.model.Price.Input/1e6) + ")"
}
