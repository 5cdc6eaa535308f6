package redact

import (
	"testing"

	"github.com/belay-llm/belay/keystore"
)

func TestKnownSecretsBecomeTheirHints(t *testing.T) {
	var secrets []keystore.Secret
	for _, value := range []string{"team-0123456789", "team-0123456789/and/more", "ollama", "pin123"} {
		secrets = append(secrets, keystore.Verbatim(value))
	}
	got := Secrets(`ollama refused team-0123456789\/and\/more, pin123`, secrets)
	if want := "ollama refused team…more, …"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALimitsHeaderNamesNoAccount(t *testing.T) {
	if !NamesAccount("openai-project") || NamesAccount("x-ratelimit-limit-project-tokens") {
		t.Fail()
	}
}
