// Package repair reads from a provider's refusal how the request can be mended.
package repair

import (
	"github.com/belay-llm/belay/policy/internal/wording"
	"github.com/belay-llm/belay/protocol/llm"
)

// For finds the rules that mend a rejected request. remember is true if they
// describe the target, and false if the fault lay in this one conversation.
func For(failure *llm.Failure) (fix llm.Rules, remember, known bool) {
	if failure.Class != llm.ClassUnsupported && !failure.History {
		return llm.Rules{}, false, false
	}
	said := rejection{failure, wording.Of(failure.Param, failure.Code, failure.Message)}
	if fields := refusedAdditions(said); fields != nil {
		return llm.Rules{Drop: fields}, true, true
	}
	for _, r := range remedies {
		if !said.words.Says(r.says...) || said.words.Says(r.unless...) {
			continue
		}
		fix, known = llm.Rules{Quirks: r.quirks}, true
		if r.read != nil {
			fix, known = r.read(said)
		}
		if known {
			// A strict server names every field that it refuses at once, and there is only one retry.
			fix.Drop = droppable(said)
			return fix, !r.once, true
		}
	}
	fix.Drop = droppable(said)
	return fix, fix.Drop != nil, fix.Drop != nil
}

type rejection struct {
	*llm.Failure
	words wording.Text
}

// remedy mends the rejections that match one pattern of says and none of unless.
type remedy struct {
	says, unless []string
	// The fix is quirks, or else what read finds in the message.
	quirks llm.Quirk
	read   func(rejection) (llm.Rules, bool)
	// once marks a fault of one conversation, which says nothing of the target.
	once bool
}

func anyOf(patterns ...string) []string { return patterns }

const (
	unknown = "unknown|unrecognized|unexpected|extra inputs|extra fields|extra forbidden|extraneous|additional properties"
	refused = unknown + "|not support|unsupported|not allowed|not permitted|not available|not enabled|not compatible|" +
		"incompatible|deprecated|不支持"
	forced  = "tool choice"
	sampler = "temperature|top p$|top k$"
)

// remedies run in order, and the first that applies decides.
var remedies = []remedy{
	// Reasoning in the history.
	{quirks: llm.NoReasoningContent, says: anyOf(
		"reasoning content|reasoning details|extra content & "+refused,
		"messages ~ reasoning$ & "+refused,
		"remove the reasoning content"),
		unless: anyOf("passed back|is missing")},
	{quirks: llm.NeedsReasoningContent, says: anyOf("reasoning content & passed back|missing|required")},
	{quirks: llm.NeedsThoughtSignature, says: anyOf("missing ~ thought signature")},
	{quirks: llm.StripReasoning | llm.NoReasoning, once: true,
		says: anyOf("expected thinking|must start with a thinking block")},
	{quirks: llm.StripReasoning, once: true, says: anyOf(
		"signature & thinking|thought|reasoning",
		"encrypted content ~ verif|decrypt|invalid|pars",
		"invalid encrypted content|bound to a different conversation|thinking block|redacted thinking",
		"thinking thinking|without its required|items are not persisted|expected an id that begins",
		"item$ ~ rs$ ~ not found",
		"input ~ id$ ~ string too long"),
		unless: anyOf("call id")},

	// The output limit.
	{read: outputCeiling,
		says: anyOf("max tokens|max completion tokens|max output tokens|max new tokens|maximum tokens|output tokens")},
	{quirks: llm.WantsMaxCompletionTokens, says: anyOf("use max completion tokens")},
	{quirks: llm.WantsMaxTokens, says: anyOf("max completion tokens & " + refused)},
	{quirks: llm.WantsMaxCompletionTokens, says: anyOf("max tokens & " + refused)},

	// Sampling.
	{quirks: llm.OneSampler, says: anyOf("temperature & top p$ & both|only one|together")},
	{quirks: llm.NoSampling, once: true, says: anyOf(sampler + " & when thinking|thinking is enabled|thinking mode")},
	{quirks: llm.NoSampling, says: anyOf(sampler)},

	// Tool choice.
	{quirks: llm.NoForcedToolWhileThinking, says: anyOf(forced + " & thinking|reasoner|reasoning")},
	{quirks: llm.NoForcedTool, says: anyOf(forced+" & "+refused+"|no endpoints", "forced tool"),
		unless: anyOf("auto tool choice")},

	// Thinking and effort.
	{quirks: llm.NoReasoningWithTools, says: anyOf("tools with reasoning")},
	{quirks: llm.ThinksBetweenTools, says: anyOf("between tools & disabled"), unless: anyOf("expected tags")},
	{quirks: llm.AlwaysThinks, says: anyOf(
		"thinking type disabled ~ not support",
		"only works in thinking|reasoning is mandatory|thinking budget to 0$|budget 0 is invalid",
		"thinking|reasoning ~ can not be disabled|can not be turned off",
		"enable thinking ~ restricted to true")},
	{quirks: llm.LevelThinking,
		says: anyOf("thinking type enabled|budget tokens|thinking budget ~ not support|deprecated|no longer")},
	{read: supportedEfforts, says: anyOf("effort|thinking level|think value|minimal$|xhigh$")},
	{quirks: llm.BudgetThinking, says: anyOf(
		"adaptive & "+refused+"|expected tags|should be",
		"thinking level ~ not support",
		"not support the effort parameter",
		"output config ~ extra inputs"),
		unless: anyOf("format")},
	{quirks: llm.NoReasoning, says: anyOf("reasoning|thinking$ & " + refused),
		unless: anyOf("summar|encrypted|enable thinking|input$|messages$")},

	// Roles.
	{quirks: llm.NoDeveloperRole, says: anyOf("developer & role|not one of")},
	{quirks: llm.PrefixFlag, says: anyOf("with prefix true|prefix mode")},
	{quirks: llm.NoInlineSystem,
		says:   anyOf("role ~ system$", "system$ ~ role", "system message ~ beginning|first|start"),
		unless: anyOf("messages 0 role")},

	// Tool calls and schemas.
	{quirks: llm.NineCharCallIDs, says: anyOf("call id & length of 9$")},
	{quirks: llm.StrictCallIDs, says: anyOf("call id|tool use id|tool calls ~ too long|match pattern|at most"),
		unless: anyOf("name$|array too long")},
	{quirks: llm.NoCacheMarks, says: anyOf("cache control & " + refused), unless: anyOf("empty text")},
	{quirks: llm.NoCacheMarks, once: true, says: anyOf("cache control")},
	{quirks: llm.PlainSchemas, says: anyOf("strict$ & " + refused), unless: anyOf("response format")},
	{quirks: llm.PlainSchemas, once: true,
		says:   anyOf("schema|function declarations|function parameters|parse grammar|grammar is too large"),
		unless: anyOf("response format|text format|output format|output config|response schema|function name")},
}
