package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/belay-llm/belay/daemon/internal/display/safe"
	"github.com/belay-llm/belay/protocol/llm"
)

const maxMessage = 400

// Fault says what an error from Do, or from reading a response's body, means.
func Fault(err error) *llm.Failure {
	if failure, ok := errors.AsType[*llm.Failure](err); ok {
		return failure
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{Stage: StageCall, Err: err, host: "the provider"}
	}
	class, message := e.explain()
	message = safe.Truncate(safe.Line(message), maxMessage)
	failure := &llm.Failure{Class: class, Status: http.StatusBadGateway, Message: message}
	if class == llm.ClassTimeout {
		failure.Status = http.StatusGatewayTimeout
	}
	return failure
}

func (e *Error) explain() (llm.Class, string) {
	if e.Stage == StageSettings {
		return llm.ClassConfig, e.Err.Error()
	}
	if refusal, ok := errors.AsType[*Refusal](e.Err); ok {
		return e.refused(refusal)
	}
	if problem := tlsProblem(e.Err); problem != "" {
		return llm.ClassTLS, fmt.Sprintf("no secure connection to %s: %s", e.peer(), problem)
	}
	switch {
	case e.Stage == StageDNS:
		return llm.ClassNetwork, fmt.Sprintf("cannot find %s: %s", e.peer(), lookupProblem(e.Err))
	case e.Stage == StageCall && IsTimeout(e.Err):
		return llm.ClassTimeout, e.host + " did not answer in time"
	case e.Stage == StageCall:
		return llm.ClassNetwork, fmt.Sprintf("the connection to %s broke: %s", e.host, cause(e.Err))
	case e.Stage == StageTLS && IsTimeout(e.Err):
		return llm.ClassTimeout, fmt.Sprintf("%s did not finish the TLS handshake within %s", e.peer(), e.connect)
	case e.Stage == StageTLS:
		return llm.ClassNetwork, fmt.Sprintf("the TLS handshake with %s broke off: %s", e.peer(), cause(e.Err))
	case IsTimeout(e.Err):
		return llm.ClassTimeout, fmt.Sprintf("could not connect to %s within %s", e.peer(), e.connect)
	}
	return llm.ClassNetwork, fmt.Sprintf("cannot connect to %s: %s", e.peer(), cause(e.Err))
}

// peer names the hop that failed.
func (e *Error) peer() string {
	if e.proxy != nil && e.Stage <= StageProxy {
		return fmt.Sprintf("%s through the proxy %s (from %s)", e.host, e.proxy.Address(), e.proxy.Source)
	}
	return e.host
}

func (e *Error) refused(refusal *Refusal) (llm.Class, string) {
	proxy := fmt.Sprintf("the proxy %s (from %s)", e.proxy.Address(), e.proxy.Source)
	switch status := refusal.Status; {
	case status == http.StatusProxyAuthRequired && e.proxy.HasLogin():
		return llm.ClassAuth, fmt.Sprintf("%s rejected its user and password for %s (%v)", proxy, e.host, refusal)
	case status == http.StatusProxyAuthRequired:
		return llm.ClassAuth, fmt.Sprintf("%s wants a user and password for %s (%v)", proxy, e.host, refusal)
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return llm.ClassNetwork, fmt.Sprintf("%s could not reach %s (%v)", proxy, e.host, refusal)
	}
	return llm.ClassConfig, fmt.Sprintf("%s does not allow connections to %s (%v)", proxy, e.host, refusal)
}

// IsTimeout reports whether err is a deadline that passed.
func IsTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func lookupProblem(err error) string {
	lookup, ok := errors.AsType[*net.DNSError](err)
	switch {
	case ok && lookup.IsNotFound:
		return "DNS knows no host named " + lookup.Name
	case ok && lookup.IsTimeout, IsTimeout(err):
		return "the DNS server did not answer"
	}
	return "the DNS look-up failed"
}

// tlsProblem describes a fault that another handshake would only repeat, or returns "".
func tlsProblem(err error) string {
	if rejected, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateProblem(rejected)
	}
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil {
		return "it does not speak TLS on that port"
	}
	// crypto/tls exports no type for the peer's alerts.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		reason := strings.TrimPrefix(alert.Err.Error(), "tls: ")
		for _, lasting := range []string{"certificate", "handshake failure", "protocol", "unrecognized name", "security level"} {
			if strings.Contains(reason, lasting) {
				return "it refused the TLS handshake (" + reason + ")"
			}
		}
	}
	return ""
}

func certificateProblem(rejected *tls.CertificateVerificationError) string {
	leaf, now := rejected.UnverifiedCertificates[0], time.Now()
	_, wrongName := errors.AsType[x509.HostnameError](rejected.Err)
	switch {
	case now.After(leaf.NotAfter):
		return "its certificate expired on " + leaf.NotAfter.UTC().Format(time.DateOnly)
	case now.Before(leaf.NotBefore):
		return "its certificate is not valid until " + leaf.NotBefore.UTC().Format(time.DateOnly)
	case wrongName && len(leaf.DNSNames) > 0:
		return "its certificate is for another host, " + leaf.DNSNames[0]
	case wrongName:
		return "its certificate is for another host"
	case IsUntrusted(rejected):
		return fmt.Sprintf("its certificate comes from an unknown authority, %q", Issuer(rejected.UnverifiedCertificates))
	}
	return "its certificate was rejected (" + strings.TrimPrefix(rejected.Err.Error(), "x509: ") + ")"
}

// IsUntrusted reports whether a chain leads to no trusted authority.
func IsUntrusted(rejected *tls.CertificateVerificationError) bool {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](rejected.Err)
	_, noStore := errors.AsType[x509.SystemRootsError](rejected.Err)
	// macOS gives its verdict only in words.
	return unknown || noStore || strings.Contains(rejected.Err.Error(), "not trusted")
}

// Issuer names the authority at the end of a chain.
func Issuer(chain []*x509.Certificate) string {
	issuer := chain[len(chain)-1].Issuer
	if issuer.CommonName != "" {
		return issuer.CommonName
	}
	return issuer.String()
}

// cause is the heart of a network error, without the addresses that Go wraps it in.
func cause(err error) string {
	text := err.Error()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "it was closed from the other end"
	case strings.Contains(text, "client connection lost"):
		return "it stopped answering pings"
	case strings.Contains(text, "malformed HTTP"), strings.Contains(text, "malformed MIME"):
		// What came instead is not quoted: a server that echoes would show the request.
		return "what answered does not speak HTTP"
	case strings.Contains(text, "actively refused"):
		return "connection refused"
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return err.Error()
}
