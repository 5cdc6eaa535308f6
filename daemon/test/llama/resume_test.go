//go:build llama && unix

package llama

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

var questions = []string{
	"Why is the sky blue?",
	"Write a Python function that tests whether a number is prime.",
	"List five things to pack for a hike.",
	"Tell a short story about a lighthouse keeper.",
}

// tap stands before a server, and keeps its latest Chat request and stream.
type tap struct {
	mu                sync.Mutex
	request, response bytes.Buffer
}

func (p *tap) before(s *server) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address})
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ModifyResponse = func(response *http.Response) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		defer response.Body.Close()
		_, err := p.response.ReadFrom(response.Body)
		response.Body = io.NopCloser(strings.NewReader(p.response.String()))
		return err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.request.Reset()
		p.response.Reset()
		_, _ = p.request.ReadFrom(r.Body)
		r.Body = io.NopCloser(strings.NewReader(p.request.String()))
		p.mu.Unlock()
		proxy.ServeHTTP(w, r)
	})
}

// latest returns the request's last message, and the model's text.
func (p *tap) latest() (asked, said string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line := range strings.Lines(p.response.String()) {
		said += gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0.delta.content").Str
	}
	return gjson.Get(p.request.String(), "messages|@reverse|0.content").Str, said
}

// manner names, by exact match, what a model said when prompt asked it to go on after delivered.
func manner(delivered, prompt, said string) string {
	delivered = strings.TrimSpace(delivered)
	quote := delivered
	for !strings.Contains(prompt, quote) {
		quote = quote[1:]
	}
	switch {
	case strings.HasPrefix(said, strings.TrimSpace(quote)):
		return "repeats the quote"
	case strings.HasPrefix(said, delivered):
		return "starts over"
	}
	return "other"
}

// survey has the model finish answers that a simulated provider began.
type survey struct {
	bed       *testbed.Bed
	client    fakeprovider.Client
	heard     tap
	beforeCut chan string
	cuts      int
}

func (s *survey) finish(t *testing.T, question, delivered, model string) (*fakeprovider.Message, error) {
	s.cuts++
	s.beforeCut <- delivered
	return s.client.Send(
		t.Context(),
		request(llm.Chat, question, target("cut", llm.Chat, strconv.Itoa(s.cuts)), target("real", llm.Chat, model)),
	)
}

// cut has the model go on after delivered, and says how that went.
func (s *survey) cut(t *testing.T, question, whole, delivered, model string) (outcome string) {
	message, err := s.finish(t, question, delivered, model)
	prompt, said := s.heard.latest()
	sent, kept := strings.CutPrefix(message.Text, delivered)
	switch {
	case !kept:
		t.Fatalf("after %q: %v\n%s", delivered, err, message.Raw)
	case err != nil:
		testbed.Await(t, "the break to be journaled, after "+err.Error(), func() bool {
			return strings.Contains(lastFailure(t, s.bed).Message, "did not go on")
		})
		_, why, _ := strings.Cut(lastFailure(t, s.bed).Message, "broke off: ")
		outcome = "another break: " + why
	case model == "prefill" && strings.HasPrefix(message.Text, whole):
		outcome = "carries on to the unbroken answer"
	case model == "prefill":
		outcome = "other"
	default:
		outcome = manner(delivered, prompt, said)
	}
	t.Logf("%s: %s\n had %q\nsaid %q\nsent %q", model, outcome, delivered, said, sent)
	if strings.Count(message.Text, strings.TrimSpace(delivered)) != 1 {
		t.Errorf("the client got the same text twice: %q", message.Text)
	}
	return outcome
}

// TestHowTheModelGoesOn cuts the model's own answers, and has it finish them. With -v it shows every seam.
func TestHowTheModelGoesOn(t *testing.T) {
	const cutsEach = 6
	bed := testbed.New(t, nil)
	s := &survey{bed: bed, beforeCut: make(chan string, 1)}
	breaker := fakeprovider.New(func(*fakeprovider.Call) fakeprovider.Step {
		return fakeprovider.Answer{
			Text:  <-s.beforeCut,
			Break: fakeprovider.Break{At: fakeprovider.AfterOutput, By: fakeprovider.CleanEnd},
		}
	})
	tapped := s.heard.before((&server{tokens: "48"}).launch(t, bed, http.StatusOK))
	s.client = serve(
		bed,
		noRetries,
		map[string]string{"cut": testbed.Listen(t, breaker), "real": testbed.Listen(t, tapped)},
	).Client()
	counts := map[string]int{}
	for _, question := range questions {
		unbroken, err := s.finish(t, question, "", "turn")
		if err != nil {
			t.Fatal(err)
		}
		whole := unbroken.Text
		for _, model := range []string{"turn", "prefill"} {
			for i := range cutsEach {
				delivered := whole[:strings.LastIndexAny(whole[:len(whole)*(i+1)/(cutsEach+2)], " \n")]
				counts[model+": "+s.cut(t, question, whole, delivered, model)]++
			}
		}
	}
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%2d × %s", counts[outcome], outcome)
	}
}
