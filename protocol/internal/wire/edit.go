package wire

import (
	"strings"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/toolid"
	"github.com/belay-llm/belay/protocol/llm"
)

// Repair is the editing of one request for one attempt.
type Repair struct {
	*rawjson.Editor
	Body  rawjson.Value
	Rules llm.Rules
	Notes Notes
}

// NewRepair names the plan's model in body.
func NewRepair(body rawjson.Value, plan llm.Plan, notes Notes) Repair {
	r := Repair{Editor: rawjson.Edit(body), Body: body, Rules: plan.Rules, Notes: notes}
	r.Set(body, "model", rawjson.Quote(plan.Model))
	return r
}

// Drop removes a field, and notes it if it was there. Its path may have one dot.
func (r *Repair) Drop(path string) {
	object, key := r.Body, path
	if parent, child, nested := strings.Cut(path, "."); nested && !r.Body.Get(path).Exists() {
		object, key = r.Body.Get(parent), child
	}
	if r.Delete(object, key) {
		r.Notes.Dropped(Name(path))
	}
}

// LimitOutput lowers the output limit in key to the target's ceiling, and returns the limit.
func (r *Repair) LimitOutput(key string) int {
	limit := r.Body.Get(key).Int()
	if ceiling := r.Rules.MaxOutput; ceiling > 0 && limit > ceiling {
		r.Set(r.Body, key, new(rawjson.Builder).Int(ceiling).String())
		r.Notes.Add("lowered " + key)
		return ceiling
	}
	return limit
}

// FitSampling removes the sampling parameters that the target rejects.
func (r *Repair) FitSampling() {
	switch {
	case r.Rules.Has(llm.NoSampling):
		r.Drop("temperature")
		r.Drop("top_p")
		r.Drop("top_k")
	case r.Rules.Has(llm.OneSampler) && r.Body.Get("temperature").Present():
		r.Drop("top_p")
	}
}

// FitID is the tool-call id that the target takes in place of id.
func (r *Repair) FitID(id string) string {
	switch {
	case r.Rules.Has(llm.NineCharCallIDs):
		return toolid.Nine(id)
	case r.Rules.Has(llm.StrictCallIDs):
		return toolid.Fit(id, 40)
	}
	return toolid.Fit(id, 64)
}

// Finish drops the fields that the target rejects, last of all, so that no edit brings one back.
func (r *Repair) Finish() llm.Outgoing {
	for _, field := range r.Rules.Drop {
		r.Drop(field)
	}
	return llm.Outgoing{Body: r.Bytes(), Notes: r.Notes}
}

// FlagPrefill adds to an open message the field by which the target knows a prefill, if it needs one.
func (r *Repair) FlagPrefill(message *rawjson.Builder) {
	if r.Rules.Has(llm.PrefixFlag) {
		message.Key("prefix").Bool(true)
	}
	if r.Rules.Has(llm.PartialFlag) {
		message.Key("partial").Bool(true)
	}
}
