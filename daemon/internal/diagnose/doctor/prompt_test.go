package doctor

import (
	"testing"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

func TestAServerThatCutsPromptsIsToldFromOneThatCountsBadly(t *testing.T) {
	counting := func(usage llm.Usage) *machine {
		usage.Output = 1
		return serving(t, failingAt(4, fakeprovider.Answer{Text: "OK", Usage: usage}))
	}
	counting(llm.Usage{Input: 2048}).examine().warns("prompt", "cuts prompts", "2,048", "OLLAMA_CONTEXT_LENGTH")
	counting(llm.Usage{Input: 4096}).examine().warns("prompt", "cuts prompts")
	counting(llm.Usage{Input: 10}).examine().allWell().has("prompt", rpc.CheckSkip, "no true count")
	counting(llm.Usage{Input: 2000, CacheRead: 4600}).examine().allWell().has("prompt", rpc.CheckOK)

	priced := object{"coder": object{"price": object{"input": 3, "output": 15}}}
	counting(llm.Usage{Input: 6600}).with("models", priced).examine().has("prompt", rpc.CheckOK, "6,601 tokens", "$0.0198")

	overflow := fakeprovider.Refusal{Status: 400, Code: "context_length_exceeded", Message: "prompt is too long"}
	serving(t, failingAt(4, overflow)).examine().warns("prompt", "refuses")
	serving(t, failingAt(4, fakeprovider.Refusal{Status: 429})).examine().allWell().has("prompt", rpc.CheckSkip, "failed")
}

func TestAKnownSmallWindowCostsNoLongPrompt(t *testing.T) {
	provider := healthy()
	serving(
		t,
		provider,
	).with("models", object{"coder": object{"contextWindow": 4096}}).
		examine().
		has("prompt", rpc.CheckSkip, "4,096")
	if provider.Count() != 3 {
		t.Errorf("%d calls", provider.Count())
	}
}

func TestCallsWrittenAsTextAreToldFromProse(t *testing.T) {
	const call = `<tool_call>{"name": "ping", "arguments": {"word": "hello"}}</tool_call>`
	answering := func(answer fakeprovider.Answer) findings { return serving(t, failingAt(3, answer)).examine() }
	answering(fakeprovider.Answer{Text: "Calling it.\n" + call}).warns("tools", "writes its tool calls as text", "--jinja")
	answering(fakeprovider.Answer{Thinking: call}).warns("tools", "writes its tool calls as text")
	answering(fakeprovider.Answer{Text: "<<do ping word=hello>>"}).warns("tools", "does not know")
	answering(fakeprovider.Answer{Text: "I have no ping tool."}).warns("tools", "made none")
}
