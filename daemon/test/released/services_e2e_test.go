//go:build e2e && linux

package released

import (
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/daemon/internal/testutil/testredis"
	"github.com/belay-llm/belay/daemon/test/secretservice"
)

// Members of a team upgrade one at a time, and share only while they use the same keys.
func TestATeamStillMeetsUnderTheSameRedisKeys(t *testing.T) {
	eachRelease(t, func(r release) {
		list := shareWork(r.t)
		r.writeJSON("redis.json", list())
	}, func(r release) {
		var want []string
		r.readJSON("redis.json", &want)
		list := shareWork(r.t)
		if got := list(); slices.ContainsFunc(want, func(key string) bool { return !slices.Contains(got, key) }) {
			r.t.Errorf("Redis has %q, and had %q", got, want)
		}
	})
}

func shareWork(t *testing.T) (listKeys func() []string) {
	server, bed := testredis.Start(t), newBed(t)
	bed.Configure(strings.Replace(settings, `"redisUrl": null`, `"redisUrl": "`+server.URL()+`"`, 1))
	daemon := bed.Serve()
	testbed.Await(
		t,
		"sharing",
		func() bool { return gjson.Get(output(t, bed, "status", "--json"), "team.connected").Bool() },
	)
	work(t, daemon, testbed.Token)
	output(t, bed, "stop")
	daemon.Wait()
	return func() []string {
		listed, err := exec.Command("redis-cli", "-s", server.Socket, "keys", "*").Output()
		must(t, err)
		return slices.Sorted(strings.FieldsSeq(string(listed)))
	}
}

type keychainEntry struct{ Service, Username, Secret string }

// withKeychain uses the user's usual folders and keychain entries, since those of a BELAY_HOME depend on its path.
func withKeychain(t *testing.T) *testbed.Bed {
	bed, folder := newBed(t), t.TempDir()
	delete(bed.Env, "BELAY_HOME")
	delete(bed.Env, "RELAY_KEY")
	bed.Env["XDG_RUNTIME_DIR"] = folder
	writeFile(
		t,
		bed.Env["HOME"]+"/.config/belay/config.json",
		`{"providers": {"relay": {"baseUrl": "http://relay.test"}}}`,
	)
	bed.Env[secretservice.BusVariable] = secretservice.StartBus(t, folder)
	secretservice.StartKeyring(t, folder)
	return bed
}

var secretToolEntry = regexp.MustCompile(`(?m)^(secret|attribute\.service|attribute\.username) = (.*)`)

func TestAStoredKeyStillSignsCalls(t *testing.T) {
	eachRelease(t, func(r release) {
		bed := withKeychain(r.t)
		testbed.Await(
			r.t,
			"the keyring",
			func() bool { return bed.Feed("sk-dummy-stored-key-0123", "key", "set", "relay").Status == 0 },
		)
		found := bed.Start(bed.Program("secret-tool", "search", "username", "relay")).Wait()
		fields := map[string]string{}
		for _, field := range secretToolEntry.FindAllStringSubmatch(found.Stdout+found.Stderr, -1) {
			fields[field[1]] = field[2]
		}
		r.writeJSON(
			"keychain.json",
			keychainEntry{fields["attribute.service"], fields["attribute.username"], fields["secret"]},
		)
	}, func(r release) {
		var entry keychainEntry
		r.readJSON("keychain.json", &entry)
		bed := withKeychain(r.t)
		testbed.Await(r.t, "the keyring", func() bool {
			store := bed.Program("secret-tool", "store", "--label=key", "service", entry.Service, "username", entry.Username)
			store.Stdin = strings.NewReader(entry.Secret)
			return bed.Start(store).Wait().Status == 0
		})
		signed := make(chan string, 1)
		bed.Env["HTTP_PROXY"] = testbed.Listen(r.t, http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
			signed <- call.Header.Get("Authorization")
			w.WriteHeader(http.StatusUnauthorized)
		}))
		_, reply := send(r.t, http.MethodPost, bed.Serve().URL+"/v1/chat/completions", testbed.Token, chatWith("relay/m"))
		if len(signed) == 0 || <-signed != "Bearer "+gjson.Get(entry.Secret, "key").Str {
			r.t.Errorf("the call was not signed with the stored key: %s", reply)
		}
	})
}
