package catalog

import (
	"cmp"
	"strings"

	"github.com/belay-llm/belay/protocol/llm"
	"github.com/belay-llm/belay/protocol/rpc"
)

// Model is what is known of one model at one provider. Zero values claim nothing.
type Model struct {
	ID                       string
	ContextWindow, MaxOutput int
	NoTools, NoImages        bool
	// Prefill marks a model that carries on exactly from a trailing assistant message.
	Prefill bool
	// Price is nil if it is unknown.
	Price *rpc.Price
	Rules llm.Rules
	// NeedsResponses marks a model that its vendor serves in full only over Responses.
	NeedsResponses bool
}

// Lookup describes a model at a preset, or at an unknown relay if presetName is "".
// A relay gets the model's rules, but no window and no price: it sets its own.
func Lookup(presetName, modelID string, override rpc.ModelSettings) Model {
	preset, _ := PresetNamed(presetName)
	model, listed := seeded(preset.Name, modelID)
	if !listed {
		model, _ = seeded(preset.resells, modelID)
	}
	model.ID = modelID
	if costsNothing(preset, modelID) {
		model.Price = &rpc.Price{}
	}
	model.applyRules(preset)
	model.applyOverride(override)
	return model
}

// Models lists the models that the catalogue has for a preset.
func Models(presetName string) []Model {
	var models []Model
	for row := range rows(presetName) {
		id, _, _ := strings.Cut(row, "\t")
		models = append(models, Lookup(presetName, id, rpc.ModelSettings{}))
	}
	return models
}

func costsNothing(preset Preset, id string) bool {
	if preset.Local {
		// Ollama passes these on to its hosted service.
		return !strings.HasSuffix(id, ":cloud") && !strings.HasSuffix(id, "-cloud")
	}
	return preset.Name == "openrouter" && strings.HasSuffix(id, ":free")
}

func (m *Model) applyOverride(user rpc.ModelSettings) {
	m.ContextWindow = cmp.Or(user.ContextWindow, m.ContextWindow)
	m.Price = cmp.Or(user.Price, m.Price)
	if user.MaxOutputTokens > 0 {
		m.Rules.MaxOutput, m.Rules.DefaultOutput = user.MaxOutputTokens, user.MaxOutputTokens
	}
	m.MaxOutput = m.Rules.MaxOutput
	if m.MaxOutput > 0 {
		m.Rules.DefaultOutput = min(m.Rules.DefaultOutput, m.MaxOutput)
	}
	if user.Tools != nil {
		m.NoTools = !*user.Tools
	}
	if user.Images != nil {
		m.NoImages = !*user.Images
	}
	if user.Prefill != nil {
		m.Prefill = *user.Prefill
	}
}

// Cost is the list price of some usage.
func (m Model) Cost(usage llm.Usage) (dollars float64, known bool) {
	price := m.Price
	if price == nil {
		return 0, false
	}
	millionths := float64(usage.Input)*price.Input +
		float64(usage.CacheRead)**cmp.Or(price.CacheRead, &price.Input) +
		float64(usage.CacheWrite)**cmp.Or(price.CacheWrite, &price.Input) +
		float64(usage.Output)*price.Output
	return millionths / 1e6, true
}

// Free reports whether the model is known to cost nothing.
func (m Model) Free() bool {
	dollars, known := m.Cost(llm.Usage{Input: 1, CacheRead: 1, CacheWrite: 1, Output: 1})
	return known && dollars == 0
}
