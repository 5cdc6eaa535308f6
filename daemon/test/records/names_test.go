package records

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/protocol/llm"
)

func TestTwoSessionsOfOneAgentAreToldApartButNotInAReport(t *testing.T) {
	primary := playing(fakeprovider.Refusal{Status: 429, Message: "Slow down.", RetryAfter: 10 * time.Minute})
	bed := newBed(t, llm.Chat, primary, playing(fakeprovider.Answer{Text: text}))
	daemon := bed.Serve()
	for _, session := range [][2]string{{"secret-api", "id-1111"}, {"web", "id-2222"}} {
		body := `{"model": "coding", "messages": [{"role": "user", "content": "Primary working directory: /home/me/` +
			session[0] + `\n"}]}`
		url := daemon.URL + "/v1/chat/completions"
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+testbed.Token)
		request.Header.Set("User-Agent", "claude-cli/2.1.358")
		request.Header.Set("X-Claude-Code-Session-Id", session[1])
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	for _, command := range []string{"status", "log", "usage"} {
		contains(t, output(t, bed, command), "Claude Code in secret-api (1111)", "Claude Code in web (2222)")
	}
	contains(t, output(t, bed, "usage"), "2 requests in the last 30 days: 1 rescued")
	if report := output(t, bed, "report"); strings.Contains(report, "secret-api") {
		t.Error(report)
	}
}
