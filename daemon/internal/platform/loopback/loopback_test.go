package loopback

import "testing"

func TestHosts(t *testing.T) {
	for _, name := range []string{"localhost", "LOCALHOST.", "llm.localhost", "a.b.LocalHost."} {
		if !Is(name) || Name(name) != "localhost" {
			t.Errorf("%s: loopback is %v, and it is looked up as %s", name, Is(name), Name(name))
		}
	}
	for host, want := range map[string]bool{
		"127.0.0.1": true, "127.8.9.1": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true,
		"": false, "notlocalhost": false, "localhost.example": false, "127.0.0.1.example": false, "10.0.0.1": false,
	} {
		if Is(host) != want || Name(host) != host {
			t.Errorf("%q: loopback is %v, and it is looked up as %s", host, Is(host), Name(host))
		}
	}
}
