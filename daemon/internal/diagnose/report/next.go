package report

import (
	"slices"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/provider/catalog"
	"github.com/belay-llm/belay/daemon/internal/redact"
	"github.com/belay-llm/belay/policy/classify"
	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

var (
	outages = []llm.Class{
		llm.ClassOverloaded, llm.ClassServer, llm.ClassNetwork, llm.ClassTimeout,
		llm.ClassStreamCut, llm.ClassBadResponse, llm.ClassUnknown,
	}
	// The doctor's tiny calls cannot show these.
	faultsOfTheRequest = []llm.Class{llm.ClassContextOverflow, llm.ClassInvalidRequest, llm.ClassContentFilter}
)

func (p *page) nextStep(s *story) {
	p.block("## Next safe step")
	p.bullet(resending(s))
	if failure := s.failure(); failure != nil {
		p.remedy(failure)
	}
	for _, preset := range presetsInOutage(s) {
		p.bullet("See whether " + preset.Title + " reports an outage: <" + preset.StatusPage + ">")
	}
	p.block(
		"Belay keeps neither requests nor answers. Where an error seemed to quote one, it reads " + code(redact.Omitted) +
			". Keys show only their ends, and account ids and e-mail addresses read " + redact.Redacted +
			". Quotations and ids are recognised by their form, so read this before you publish it.",
	)
}

func (p *page) remedy(failure *rpc.Event) {
	class := llm.Class(failure.Class)
	if failure.Type == rpc.EventFailed && failure.Advice == "" {
		p.bullet("The error is Belay's own, not a provider's: do as its message above says.")
		return
	}
	if failure.Advice == "" || failure.Advice == classify.Advice(class) {
		p.bullet(classify.Advice(class))
	} else {
		p.bullet(prose(failure.Advice))
	}
	if typeable(failure.Target) && !slices.Contains(faultsOfTheRequest, class) {
		p.bullet(
			"If it happens again, " + code("belay doctor "+redact.Accounts(failure.Target)) + " finds the layer that is broken.",
		)
	}
}

func resending(s *story) string {
	switch {
	case s.end == nil:
		return "See with `belay status` whether the request still runs, before sending it again."
	case s.end.Type == rpc.EventDone:
		return "The client got a whole answer. Do not send the request again."
	case s.delivered > 0:
		return "The client has the start of an answer that was never finished. Discard that text, or ask the model to carry on from it. Changes from earlier turns still stand."
	}
	return "No text reached the client, so the request can be sent again once its cause is gone. Changes from earlier turns still stand."
}

// typeable says whether a name can stand in a command as it is.
func typeable(name string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._:@+-"
	return name != "" && name[0] != '-' && strings.Trim(name, plain) == ""
}

func presetsInOutage(s *story) (presets []catalog.Preset) {
	add := func(event *rpc.Event) {
		preset, known := presetOf(event)
		listed := slices.ContainsFunc(presets, func(p catalog.Preset) bool { return p.Name == preset.Name })
		if known && !listed && preset.StatusPage != "" && slices.Contains(outages, llm.Class(event.Class)) {
			presets = append(presets, preset)
		}
	}
	for _, a := range s.attempts {
		add(&a.Event)
	}
	if len(s.attempts) == 0 && s.end != nil {
		add(s.end)
	}
	return presets
}

// presetOf goes by the host, since users name providers as they like, and else by the name.
func presetOf(event *rpc.Event) (catalog.Preset, bool) {
	if event.Evidence != nil {
		if preset, known := catalog.PresetAt("https://" + event.Evidence.Host); known {
			return preset, true
		}
	}
	provider, _, _ := strings.Cut(event.Target, "/")
	return catalog.PresetNamed(provider)
}
