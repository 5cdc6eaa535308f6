package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/belay-llm/belay/protocol/llm"
)

func TestResolve(t *testing.T) {
	s := mustRead(t, `{"routes": {
		"coding": ["openai/a", " xai / b , groq/c", "openai/a"],
		"claude*": ["openai/any"], "claude-haiku*": ["openai/haiku"], "claude-haiku-4": ["openai/exact"], "*-mini": ["openai/mini"], "o?": ["openai/o"]}}`)
	for model, want := range map[string]string{
		"coding":                 "coding: openai/a xai/b groq/c",
		"claude-haiku-4":         "claude-haiku-4: openai/exact",
		"claude-haiku-4-5":       "claude-haiku*: openai/haiku",
		"claude":                 "claude*: openai/any",
		"openai/gpt-mini":        "*-mini: openai/mini",
		"o3":                     "o?: openai/o",
		"openrouter/qwen/q:free": "openrouter/qwen/q:free: openrouter/qwen/q:free",
		"xai/a, groq/b/c,xai/a,": "xai/a, groq/b/c,xai/a,: xai/a groq/b/c",
	} {
		route, err := s.Resolve(model)
		if got := route.Name + ": " + strings.Join(route.Describe().Targets, " "); got != want || err != nil {
			t.Errorf("%q gave %q, %v", model, got, err)
		}
	}
	for model, want := range map[string]string{
		"codign": `did you mean "coding"? The routes are: *-mini, claude*`, "": "The routes are", ",": "The routes are",
		"opnai/x": `did you mean "openai"?`, "openai/": "not a target", "xai/a,b": `"b" is not a target`, "azure/d": "baseUrl",
		"xai/a\r\nb": "invisible", "xai/" + strings.Repeat("a-", 5000): "too long",
	} {
		if _, err := s.Resolve(model); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%.20q gave %v, not %q", model, err, want)
		}
	}
}

func TestGlobs(t *testing.T) {
	s := mustRead(t, `{"routes": {"a*b*": ["xai/m"], "ab*": ["xai/m"], "m-4.1*": ["xai/m"], "(?)": ["xai/m"]}}`)
	for model, want := range map[string]string{"abc": "ab*", "a/b": "a*b*", "m-4.1": "m-4.1*", "m-401": "", "(é)": "(?)"} {
		if route, _ := s.Resolve(model); route.Name != want {
			t.Errorf("%s took the route %q, not %q", model, route.Name, want)
		}
	}
}

func TestARouteCanDoWhatAnyOfItsTargetsCan(t *testing.T) {
	s := mustRead(t, `{"providers.xai.models.plain": {"tools": false, "images": false}}`)
	for model, want := range map[string]bool{"xai/plain": false, "xai/m,xai/plain": true, "xai/plain,xai/m": true} {
		route, _ := s.Resolve(model)
		if got := route.Describe(); got.Tools != want || got.Images != want {
			t.Errorf("%s: %+v", model, got)
		}
	}
}

func TestRequestsCannotGrowASnapshot(t *testing.T) {
	s := mustRead(t, "")
	for i := range 2 * maxResolved {
		if _, err := s.Resolve(fmt.Sprint("xai/m", i)); err != nil {
			t.Fatal(err)
		}
	}
	if kept := s.resolved.Len(); kept != maxResolved {
		t.Errorf("%d routes are kept", kept)
	}
}

func TestDefaultRoute(t *testing.T) {
	for names, want := range map[string]string{"a coding default": "default", "a coding": "coding", "* b c": "b", "* a*": "*", "": ""} {
		var routes string
		for name := range strings.FieldsSeq(names) {
			routes += fmt.Sprintf(`%q: ["xai/m"],`, name)
		}
		if route, ok := mustRead(t, `{"routes": {`+routes+`}}`).DefaultRoute(); route.Name != want || ok != (want != "") {
			t.Errorf("of %q the default is %q", names, route.Name)
		}
	}
}

func TestOpenAISpeaksChatOnlyWhereItMay(t *testing.T) {
	for _, c := range []struct {
		entry, model string
		client, want llm.Protocol
	}{
		{`{}`, "gpt-4o", llm.Chat, llm.Chat},
		{`{}`, "gpt-4o", llm.Anthropic, llm.Responses},
		{`{}`, "gpt-5.5", llm.Chat, llm.Responses},
		{`{"protocol": "openai-responses"}`, "gpt-4o", llm.Chat, llm.Responses},
		{`{"protocol": "openai-chat"}`, "gpt-5.5", llm.Responses, llm.Chat},
	} {
		route, _ := mustRead(t, `{"providers": {"openai": `+c.entry+`}}`).Resolve("openai/" + c.model)
		if got := route.Targets[0].Protocol(c.client); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestRevisionChangesOnlyWithWhatBearsOnCalls(t *testing.T) {
	revision := func(settings string) string {
		p, _ := mustRead(t, "{"+settings+"}").Provider("xai")
		return p.Revision
	}
	for settings, changes := range map[string]bool{
		`"providers.xai.baseUrl": "relay.example"`: true, `"providers.xai.apiKeyEnv": "K"`: true, `"providers.xai.headers.A": "b"`: true,
		`"network.proxy": "proxy:1"`: true, `"providers.xai.limits.burst": 2`: false, `"retry.factor": 3`: false, `"providers.groq.apiKeyEnv": "K"`: false,
	} {
		if changed := revision(settings) != revision(""); changed != changes {
			t.Errorf("%s: changed is %v", settings, changed)
		}
	}
}

func BenchmarkResolveAndCredentials(b *testing.B) {
	s := mustRead(b, `{"providers.xai.apiKeyEnv": "KEY", "routes.coding": ["xai/m"]}`)
	env := environment("KEY=" + dummyKey)
	for b.Loop() {
		route, _ := s.Resolve("coding")
		if _, err := route.Targets[0].Provider.Credentials(b.Context(), nil, env); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for b.Loop() {
		mustRead(b, sample)
	}
}
