package engine

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/provider/upstream"
	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/llm"
)

// CountTokens asks the route's first target, if it can count and is well, and
// otherwise estimates. A count is never worth a retry or a mark against a target.
func (e *Engine) CountTokens(ctx context.Context, request Request) int {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t := newTurn(e, request, nil, time.Now())
	first, estimate := &t.targets[0], request.Call.EstimatedTokens()
	if first.protocol != llm.Anthropic {
		return estimate
	}
	t.prepare(ctx, first)
	if c := t.consider(first); c.Out || c.Shunned || !c.ParkedAt.IsZero() || time.Until(c.ReadyAt) > 0 {
		return estimate
	}
	format := anthropic.Format{}
	outgoing, err := format.RelayCount(t.Call, llm.Plan{Model: first.Model.ID, Rules: first.rules})
	if err != nil {
		return estimate
	}
	response, err := e.Upstream.Do(ctx, upstream.Request{
		Settings: t.Settings, Provider: first.Provider, Protocol: llm.Anthropic, Credentials: first.credential,
		Path: format.Path(first.Model.ID, false) + "/count_tokens", Body: outgoing.Body, Forward: t.Header, Relayed: true,
	})
	if err != nil {
		return estimate
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, largestError))
	if count := gjson.GetBytes(body, "input_tokens").Int(); response.StatusCode == http.StatusOK && count > 0 {
		return int(count)
	}
	return estimate
}
