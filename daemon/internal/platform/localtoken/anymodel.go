package localtoken

import (
	"encoding/base64"
	"strings"
)

// anyModelMark parts the local token from the route that a connected agent's own model names get.
const anyModelMark = "~"

// ForAnyModel is the local token for an agent that names models of its own.
// Those that are no route are served by model or, given "", by the default route.
func ForAnyModel(local, model string) string {
	return local + anyModelMark + base64.RawURLEncoding.EncodeToString([]byte(model))
}

// SplitAnyModel undoes ForAnyModel.
func SplitAnyModel(token string) (local, model string, ok bool) {
	at := strings.LastIndex(token, anyModelMark)
	decoded, err := base64.RawURLEncoding.DecodeString(token[at+1:])
	return token[:max(at, 0)], string(decoded), at >= 0 && err == nil
}
