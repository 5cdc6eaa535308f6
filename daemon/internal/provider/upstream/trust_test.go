package upstream

import (
	"crypto/tls"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/llm"
)

func TestBothFilesOfAuthoritiesAreTrusted(t *testing.T) {
	inVariable, inSetting := testnet.NewAuthority(t, "One"), testnet.NewAuthority(t, "Two")
	client := newClient(t, map[string]string{extraCertsVariable: inVariable.File})
	for _, authority := range []*testnet.Authority{inVariable, inSetting} {
		request := post(testnet.ServeTLS(t, authority.Issue("127.0.0.1"), hello).URL)
		request.Settings.Settings.Network.CAFile = inSetting.File
		wantBody(t, client, request, "hello over HTTP/2.0")
	}
}

func TestAMendedFileNeedsNoRestart(t *testing.T) {
	authority, file := testnet.NewAuthority(t, "Corp CA"), filepath.Join(t.TempDir(), "corp.cer")
	client := newClient(t, map[string]string{extraCertsVariable: file + ".missing"})
	request := post(testnet.ServeTLS(t, authority.Issue("127.0.0.1"), hello).URL)
	request.Settings.Settings.Network.CAFile = file
	write := func(data []byte) {
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	wantFault(t, client, request, llm.ClassConfig, "network.caFile", "does not exist")
	write([]byte("<html>"))
	wantFault(t, client, request, llm.ClassConfig, "holds no certificate")
	other, _ := os.ReadFile(testnet.NewAuthority(t, "Other CA").File)
	write(other)
	wantFault(t, client, request, llm.ClassTLS, "unknown authority")
	right, _ := os.ReadFile(authority.File)
	der, _ := pem.Decode(right)
	write(der.Bytes)
	wantBody(t, client, request, "hello over HTTP/2.0")
}

func TestCertificateFaults(t *testing.T) {
	authority, day := testnet.NewAuthority(t, "Test CA"), 24*time.Hour
	client := newClient(t, map[string]string{extraCertsVariable: authority.File})
	for words, certificate := range map[string]tls.Certificate{
		`unknown authority, "Corp CA"`: testnet.NewAuthority(t, "Corp CA").Issue(host),
		"expired on":                   authority.IssueBetween(host, time.Now().Add(-9*day), time.Now().Add(-day)),
		"not valid until":              authority.IssueBetween(host, time.Now().Add(day), time.Now().Add(9*day)),
		"another host, other.test":     authority.Issue("other.test"),
	} {
		wantFault(
			t,
			client,
			post(testnet.Named(testnet.ServeTLS(t, certificate, hello).URL, host)),
			llm.ClassTLS,
			words,
			host,
		)
	}
	wantFault(
		t,
		client,
		post("https://"+testnet.Serve(t, hello).Listener.Addr().String()),
		llm.ClassTLS,
		"does not speak TLS",
	)
}
