// Package testredis runs a real Redis or Valkey on loopback for tests, behind a relay that can slow it down.
package testredis

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
	"github.com/belay-llm/belay/daemon/internal/testutil/testnet"
)

// Server keeps its Address while it is killed and started again. It ends with the test.
type Server struct {
	// Address is the relay's. The server itself listens on a unix socket, so no port can be taken from it.
	Address string
	Socket  string

	t       testing.TB
	args    []string
	process *testbed.Process
	delay   atomic.Int64
	sent    testbed.Output
}

// Start runs redis-server or valkey-server from PATH with more arguments, and waits until it listens.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	// A test's own folder can be too long for a socket.
	folder, err := os.MkdirTemp("", "redis")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, Socket: filepath.Join(folder, "s")}
	s.args = append([]string{"--port", "0", "--unixsocket", s.Socket, "--dir", folder, "--save", ""}, args...)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	s.Restart()
	s.Address = testnet.Listen(t, s.Relay)
	return s
}

// URL is a value for team.redisUrl.
func (s *Server) URL() string { return "redis://" + s.Address }

// Restart starts an empty server in place of any that runs.
func (s *Server) Restart() {
	s.t.Helper()
	if s.process != nil {
		s.Kill()
	}
	program := "redis-server"
	if _, err := exec.LookPath("valkey-server"); err == nil {
		program = "valkey-server"
	}
	s.process = testbed.Start(s.t, exec.Command(program, s.args...))
	testbed.Await(s.t, "Redis to listen", func() bool {
		conn, err := net.Dial("unix", s.Socket)
		return err == nil && conn.Close() == nil
	})
}

// Kill is kill -9.
func (s *Server) Kill() { s.process.Kill() }

// Freeze stops the process, which leaves its connections open.
func (s *Server) Freeze() { s.signal("-STOP") }

// Thaw lets it go on.
func (s *Server) Thaw() { s.signal("-CONT") }

func (s *Server) signal(name string) {
	s.t.Helper()
	if err := exec.Command("sh", "-c", "kill "+name+" "+strconv.Itoa(s.process.PID())).Run(); err != nil {
		s.t.Fatal(err)
	}
}

// Delay adds to every round trip from now on.
func (s *Server) Delay(by time.Duration) { s.delay.Store(int64(by)) }

// Asks counts the requests for leave to call that have been sent.
func (s *Server) Asks() int { return strings.Count(s.Sent(), `"ask":`) }

// Sent is all that clients have sent through the relay.
func (s *Server) Sent() string { return s.sent.String() }

// Relay joins a connection to the server until either ends.
func (s *Server) Relay(near net.Conn) {
	far, err := net.Dial("unix", s.Socket)
	if err != nil {
		_ = near.Close()
		return
	}
	testnet.Join(near, tap{far, s})
}

// tap hides the connection's ReadFrom, so that every byte passes Write.
type tap struct {
	net.Conn
	server *Server
}

func (t tap) Write(p []byte) (int, error) {
	_, _ = t.server.sent.Write(p)
	time.Sleep(time.Duration(t.server.delay.Load()))
	return t.Conn.Write(p)
}
