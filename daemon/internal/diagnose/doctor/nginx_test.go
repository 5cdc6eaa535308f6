//go:build e2e

package doctor

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/fakeprovider"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
	"github.com/belay-llm/belay/protocol/rpc"
)

// startNginx runs a real nginx with the given locations, and returns its origin.
// It inherits its socket, as in a binary upgrade, so there is no port to race for.
func startNginx(t *testing.T, locations string) string {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()

	dir := t.TempDir()
	conf := fmt.Sprintf(`daemon off; pid nginx.pid; error_log stderr emerg; events {}
		http {
			access_log off;
			client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
			server { listen %s; %s }
		}`, listener.Addr(), locations)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(conf), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.CommandContext(t.Context(), "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Env, nginx.ExtraFiles, nginx.Stderr = []string{"NGINX=3;"}, []*os.File{socket}, t.Output()
	nginx.Cancel = func() error { return nginx.Process.Signal(syscall.SIGTERM) } // it then stops its worker
	if err := nginx.Start(); err != nil {
		t.Fatalf("this test needs nginx on PATH: %v", err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	return "http://" + listener.Addr().String()
}

func TestBehindARealNginx(t *testing.T) {
	provider := &fakeprovider.Provider{Models: []string{"coder"}, Script: func(call *fakeprovider.Call) fakeprovider.Step {
		if call.Stream && len(call.Tools) == 0 {
			return fakeprovider.Answer{Text: strings.Repeat("10 ", 30), Piece: 3, Pace: 40 * time.Millisecond}
		}
		return obliging(call)
	}}
	api := testnet.Serve(t, provider).URL
	origin := startNginx(t, fmt.Sprintf(`
		location /buffered/ { proxy_pass %[1]s/; client_max_body_size 64m; }
		location /mended/   { proxy_pass %[1]s/; client_max_body_size 64m; proxy_buffering off; }
		location /usual/    { proxy_pass %[1]s/; proxy_buffering off; }
		location /tight/    { proxy_pass %[1]s/; client_max_body_size 20; }
		location /down/     { proxy_pass http://%[2]s/; }
		location /site/     { return 200 "<html>Welcome</html>"; }`, api, testnet.ClosedAddress(t)))
	through := func(location string) findings { return at(t, origin+location+"/v1").examine() }

	through("/buffered").warns("stream", "buffered", "nginx", "proxy_buffering off")
	through("/mended").allWell().has("stream", rpc.CheckOK)
	through("/usual").warns("window", "nginx", "413", "client_max_body_size")
	if provider.Count() != 9 {
		t.Errorf("three examinations took %d calls", provider.Count())
	}
	through("/tight").fails("call", "nginx", "413", "client_max_body_size")
	through("/down").fails("call", "nginx", "502", "API behind it is down")
	through("/site").fails("baseUrl", "web page")
}
