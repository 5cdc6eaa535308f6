// Package testnet builds a company's network on loopback, for tests: an
// authority, a DNS server and a proxy. Hosts in it end in .test.
package testnet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const year = 365 * 24 * time.Hour

// Authority is a certificate authority that no system trusts.
type Authority struct {
	// File holds its certificate as PEM.
	File string

	t           testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes an authority with a name.
func NewAuthority(t testing.TB, name string) *Authority {
	a := &Authority{t: t, File: filepath.Join(t.TempDir(), "authority.pem")}
	a.certificate, a.key = a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-10 * year), NotAfter: time.Now().Add(10 * year),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	must(t, os.WriteFile(a.File, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw}), 0o600))
	return a
}

// Issue makes a valid certificate for a host.
func (a *Authority) Issue(host string) tls.Certificate {
	return a.IssueBetween(host, time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
}

// IssueBetween makes a certificate that is valid for a given time.
func (a *Authority) IssueBetween(host string, from, until time.Time) tls.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotBefore: from, NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	leaf, key := a.sign(template)
	return tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key}
}

// sign signs with the authority's key, or with the new one if it has none yet.
func (a *Authority) sign(template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(a.t, err)
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	must(a.t, err)
	certificate, err := x509.ParseCertificate(der)
	must(a.t, err)
	return certificate, key
}

// ServeTLS serves HTTP/2 and HTTP/1.1 under a certificate until the test ends.
func ServeTLS(t testing.TB, certificate tls.Certificate, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	return closeLater(t, server)
}

// Serve serves plain HTTP until the test ends.
func Serve(t testing.TB, handler http.Handler) *httptest.Server {
	return closeLater(t, httptest.NewServer(handler))
}

func closeLater(t testing.TB, server *httptest.Server) *httptest.Server {
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	return server
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
