package credential

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/keystore"
	"github.com/belay-llm/belay/protocol/chat"
)

// vault gives key-1, key-2 and so on.
type vault struct {
	runs       atomic.Int32
	takes      time.Duration
	life       time.Duration
	locked     atomic.Bool
	underlying Command
}

func (v *vault) credential() *Credential {
	return &Credential{Command: &v.underlying}
}

func inVirtualTime(t *testing.T, v *vault, test func(t *testing.T, key func() string)) {
	v.underlying.run = func(context.Context) (*Grant, error) {
		run := v.runs.Add(1)
		time.Sleep(v.takes)
		if v.locked.Load() {
			return nil, errors.New("is locked")
		}
		grant := &Grant{Key: keystore.Verbatim(fmt.Sprint("key-", run))}
		if v.life > 0 {
			grant.Expires, grant.Temporary = time.Now().Add(v.life), true
		}
		return grant, nil
	}
	synctest.Test(t, func(t *testing.T) {
		test(t, func() string {
			c := v.credential()
			if err := c.Complete(t.Context(), Caller{}, nil); err != nil {
				return "none"
			}
			return c.Key.Reveal()
		})
		time.Sleep(v.takes)
	})
}

func want(t *testing.T, got, want any) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func unauthorized(t *testing.T, c *Credential) (renewed bool) {
	renewed, _ = c.Refused(t.Context(), &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil)
	return renewed
}

func TestOneRunServesACrowdAndOneMoreMendsItsRefusals(t *testing.T) {
	v := &vault{takes: time.Second}
	inVirtualTime(t, v, func(t *testing.T, _ func() string) {
		var crowd sync.WaitGroup
		for i := range 50 {
			crowd.Go(func() {
				c := v.credential()
				want(t, c.Complete(t.Context(), Caller{}, nil), nil)
				time.Sleep(time.Duration(i+1) * 100 * time.Millisecond) // Some are refused after the second run.
				want(t, unauthorized(t, c), true)
				want(t, c.Redact("key-1 key-2"), "… …")
			})
		}
		crowd.Wait()
		want(t, v.runs.Load(), int32(2))
	})
}

func TestAnOldKeyServesWhileTheNextIsFetched(t *testing.T) {
	v := &vault{takes: 20 * time.Second}
	inVirtualTime(t, v, func(t *testing.T, key func() string) {
		key()
		time.Sleep(freshTime + time.Second)
		v.locked.Store(true)
		want(t, key(), "key-1")
		time.Sleep(time.Minute)
		want(t, key(), "key-1")
		want(t, v.runs.Load(), int32(2))
		v.locked.Store(false)
		time.Sleep(renewAhead)
		want(t, key(), "key-1")
		time.Sleep(time.Minute)
		want(t, key(), "key-3")
	})
}

func TestAnExpiredTokenIsNeverSentAndItsAccountStays(t *testing.T) {
	v := &vault{life: 15 * time.Minute}
	inVirtualTime(t, v, func(t *testing.T, _ func() string) {
		first, second := v.credential(), v.credential()
		_ = first.Complete(t.Context(), Caller{}, nil)
		time.Sleep(16 * time.Minute)
		_ = second.Complete(t.Context(), Caller{}, nil)
		want(t, second.Key.Reveal(), "key-2")
		want(t, second.Account(), first.Account())
	})
}

func TestFailuresAndBadKeysDoNotPromptForEveryRequest(t *testing.T) {
	v := &vault{}
	inVirtualTime(t, v, func(t *testing.T, key func() string) {
		v.locked.Store(true)
		want(t, key()+key(), "nonenone")
		v.locked.Store(false)
		time.Sleep(failedPause)
		c := v.credential()
		_ = c.Complete(t.Context(), Caller{}, nil)
		for range 5 {
			unauthorized(t, c)
		}
		want(t, key(), "key-3")
		c.Accepted()
		unauthorized(t, c)
		want(t, key(), "key-4")
	})
}

func TestOnlyARefusalOfTheKeyRunsTheCommandAgain(t *testing.T) {
	for body, refuses := range map[string]bool{
		`{"error":{"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT"}}`: true,
		`{"error":{"message":"messages.0.role: Input should be 'user'"}}`:                                     false,
	} {
		v := &vault{}
		inVirtualTime(t, v, func(t *testing.T, _ func() string) {
			c := v.credential()
			reply := &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader(body))}
			_ = c.Complete(t.Context(), Caller{}, nil)
			renewed, _ := c.Refused(t.Context(), reply, nil)
			left, _ := io.ReadAll(reply.Body)
			want(t, renewed, refuses)
			want(t, string(left), body)
		})
	}
}

func TestASlowRunHoldsThoseInAHurryOnceAndOthersToItsEnd(t *testing.T) {
	v := &vault{takes: time.Minute}
	inVirtualTime(t, v, func(t *testing.T, key func() string) {
		began := time.Now()
		for range 3 {
			err := v.credential().Complete(t.Context(), Caller{}, func() bool { return true })
			want(t, errors.Is(err, ErrSlow), true)
		}
		want(t, time.Since(began), patience)
		want(t, key(), "key-1")
	})
}

func TestAnEntraTokenGoesToAzureAsABearer(t *testing.T) {
	const token = "e30.eyJleHAiOjQwMDAwMDAwMDB9.made-up" // {"exp":4000000000}
	for key, header := range map[string]string{token: "Authorization", "made-up-key": "Api-Key"} {
		run := func(context.Context) (*Grant, error) { return NewGrant(keystore.Clean(key)), nil }
		c := Credential{KeyHeader: "api-key", Command: &Command{run: run}}
		want(t, c.Complete(t.Context(), Caller{}, nil), nil)
		call := &http.Request{Header: http.Header{}}
		c.Sign(call, nil, chat.Format{})
		want(t, strings.TrimPrefix(call.Header.Get(header), "Bearer "), key)
	}
}
