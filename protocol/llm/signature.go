package llm

import "strings"

// Signature is a vendor's proof, or sealed copy, of a model's thinking. Only
// the protocol that issued it can take it back.
type Signature struct {
	Issuer Protocol
	Data   string
	// Redacted marks Anthropic's redacted_thinking, whose Data is the whole block.
	Redacted bool
}

const (
	envelope     = "belay1:"
	redactedMark = "!"
)

// For is the value to hand to a client of a protocol. A foreign signature goes
// in an envelope, so that it is known again when the client sends it back.
// Agents store these in their histories, hence the version in the envelope.
func (s *Signature) For(client Protocol) string {
	switch {
	case s == nil:
		return ""
	case s.Issuer == client:
		return s.Data
	case s.Redacted:
		return envelope + string(s.Issuer) + redactedMark + ":" + s.Data
	}
	return envelope + string(s.Issuer) + ":" + s.Data
}

// SignatureFrom undoes For. It returns nil for thinking that is unsigned.
func SignatureFrom(client Protocol, value string) *Signature {
	sealed, foreign := strings.CutPrefix(value, envelope)
	signature := &Signature{Issuer: client, Data: value}
	if foreign {
		issuer, data, _ := strings.Cut(sealed, ":")
		issuer, redacted := strings.CutSuffix(issuer, redactedMark)
		signature = &Signature{Issuer: Protocol(issuer), Data: data, Redacted: redacted}
	}
	if signature.Data == "" {
		return nil
	}
	return signature
}
