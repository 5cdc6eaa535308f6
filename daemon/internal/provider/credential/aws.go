package credential

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/belay-llm/belay/keystore"
)

// AWSScope is what a SigV4 signature is good for.
type AWSScope struct{ Service, Region string }

// AWSProfile is the program that gives a profile's credentials, those of single sign-on included.
func AWSProfile(profile string) *Program {
	return &Program{
		Args: []string{"aws", "configure", "export-credentials", "--profile", profile, "--format", "process"},
		Read: readAWS,
		// For a profile with no credentials, it would go on to ask the instance metadata address.
		Defaults: []string{"AWS_EC2_METADATA_DISABLED=true"},
	}
}

func readAWS(output []byte) (*Grant, error) {
	var exported struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	err := json.Unmarshal(output, &exported)
	if err != nil || exported.AccessKeyID == "" || exported.SecretAccessKey == "" {
		return nil, errors.New("its output is not AWS credentials")
	}
	return &Grant{
		Key: keystore.Verbatim(exported.AccessKeyID), Expires: exported.Expiration, Temporary: exported.SessionToken != "",
		awsSecret: keystore.Verbatim(exported.SecretAccessKey), awsSession: keystore.Verbatim(exported.SessionToken),
	}, nil
}

func (s *AWSScope) sign(call *http.Request, body []byte, grant *Grant, now time.Time) {
	hash := sha256.Sum256(body)
	signer := sigv4.New(func(options *v4.SignerOptions) { options.AddPayloadHashHeader = true })
	// It fails only in reading a body, which it is spared.
	_ = signer.SignRequest(&sigv4.SignRequestInput{
		Request: call, PayloadHash: hash[:], Service: s.Service, Region: s.Region, Time: now,
		Credentials: credentials.Credentials{
			AccessKeyID: grant.Key.Reveal(), SecretAccessKey: grant.awsSecret.Reveal(), SessionToken: grant.awsSession.Reveal(),
		},
	})
}
