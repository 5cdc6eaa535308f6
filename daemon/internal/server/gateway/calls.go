package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/belay-llm/belay/daemon/internal/engine"
	"github.com/belay-llm/belay/daemon/internal/provider/formats"
	"github.com/belay-llm/belay/daemon/internal/server/access"
	"github.com/belay-llm/belay/protocol/anthropic"
	"github.com/belay-llm/belay/protocol/llm"
)

func (g *Gateway) complete(x *exchange) {
	format := formats.Inbound(x.protocol)
	request, ok := g.request(x, format.Parse)
	if !ok {
		return
	}
	var out *stream
	if request.Call.Stream {
		out = &stream{exchange: x, writer: format.NewWriter(request.Call)}
		request.Stream = out
	}
	reply := g.Engine.Serve(x.r.Context(), request)
	if out != nil && out.committed {
		out.end(reply.Failure)
		return
	}
	x.attribute(reply.Served)
	if reply.Failure != nil {
		x.fail(reply.Failure)
	} else {
		x.send(http.StatusOK, reply.Body)
	}
}

func (g *Gateway) countTokens(x *exchange) {
	if request, ok := g.request(x, anthropic.Format{}.ParseCount); ok {
		x.send(http.StatusOK, fmt.Appendf(nil, `{"input_tokens":%d}`, g.Engine.CountTokens(x.r.Context(), request)))
	}
}

// request reads and routes a call, or refuses it and reports false.
func (g *Gateway) request(x *exchange, parse func([]byte) (*llm.Call, error)) (engine.Request, bool) {
	body, ok := x.body()
	if !ok {
		return engine.Request{}, false
	}
	call, err := parse(body)
	if err != nil {
		failure := &llm.Failure{Class: llm.ClassInvalidRequest, Status: http.StatusBadRequest, Message: err.Error()}
		if field, ok := errors.AsType[*llm.FieldError](err); ok {
			failure.Param = field.Field
		}
		x.fail(failure)
		return engine.Request{}, false
	}
	settings := g.Settings()
	// The model's name is kept in events and tables, and must not keep the whole body with it.
	route, err := x.caller.Route(settings, strings.Clone(call.Model))
	if err != nil {
		x.fail(
			&llm.Failure{
				Class:   llm.ClassNotFound,
				Status:  http.StatusNotFound,
				Code:    "model_not_found",
				Param:   "model",
				Message: err.Error(),
			},
		)
		return engine.Request{}, false
	}
	header := x.r.Header
	session := cmp.Or(
		header.Get("X-Belay-Session"),
		x.caller.Session,
		header.Get(
			"X-Claude-Code-Session-Id",
		),
		header.Get("Session-Id"),
		header.Get("Session_id"),
		header.Get("X-Session-Id"),
	)
	return engine.Request{
		ID: engine.NewID(), Call: call, Settings: settings, Route: route,
		Session: access.Label(session), Client: access.Label(x.r.UserAgent()), Header: header, Env: x.caller.Env,
	}, true
}

func (g *Gateway) models(x *exchange) {
	settings := g.Settings()
	var models []llm.Listing
	routes := settings.Routes()
	if own, err := x.caller.Route(settings, ""); err == nil {
		routes = append(routes, own)
	}
	listed := map[string]bool{}
	for _, route := range routes {
		if described := route.Describe(); !listed[route.Name] && !strings.ContainsAny(route.Name, "*?") {
			listed[route.Name] = true
			models = append(
				models,
				llm.Listing{ID: route.Name, ContextWindow: described.ContextWindow, MaxOutput: described.MaxOutputTokens},
			)
		}
	}
	x.send(http.StatusOK, formats.Inbound(x.protocol).Models(models))
}
