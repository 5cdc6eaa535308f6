package probe

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/config"
	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/llm"
)

// CheckKey asks a provider about a key that is not stored yet, without spending
// tokens. If the provider cannot be reached or will not say, the key is neither
// verified nor rejected.
func (p Prober) CheckKey(
	ctx context.Context,
	settings *config.Snapshot,
	provider *config.Provider,
	key keystore.Secret,
) (verified bool, rejection *llm.Failure) {
	credentials, err := provider.CredentialsWith(key, p.Env)
	if err != nil {
		return false, nil
	}
	endpoint, path := p.endpoint(settings, provider, credentials), "/models"
	if provider.Preset.Name == "openrouter" {
		path = "/key" // its list is open to anyone
	}
	_, with := endpoint.get(ctx, path, isNoError)
	if with.Failure != nil {
		return false, rejectionIn(with)
	}
	// A list that is open to anyone proves nothing.
	endpoint.Credentials.Key = keystore.Secret{}
	_, without := endpoint.get(ctx, path, isNoError)
	return without.Failure != nil && without.Status/100 == 4 &&
		(without.Failure.Class == llm.ClassAuth || without.Failure.Class == llm.ClassPermission), nil
}

func isNoError(page gjson.Result) bool { return !page.Get("error").Exists() }

// rejectionIn passes over a proxy that wants its own password, and a restricted
// key, which may call models that it may not list.
func rejectionIn(x Exchange) *llm.Failure {
	if x.Failure.Class != llm.ClassAuth || x.Status == 0 || x.Status == http.StatusProxyAuthRequired {
		return nil
	}
	message := strings.ToLower(x.Failure.Message)
	if strings.Contains(message, "scope") || strings.Contains(message, "permission") {
		return nil
	}
	return x.Failure
}
