// Package testredis runs a real Redis or Valkey on loopback for tests, behind a relay that can slow it down.
package testredis

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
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
	process *exec.Cmd
	delay   atomic.Int64

	mu   sync.Mutex
	sent bytes.Buffer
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
	t.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(folder)
	})
	s.Restart()
	s.Address = testnet.Listen(t, s.Relay)
	return s
}

// URL is a value for team.redisUrl.
func (s *Server) URL() string { return "redis://" + s.Address }

// Restart starts an empty server in place of any that runs.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	program, err := exec.LookPath("redis-server")
	if err != nil {
		if program, err = exec.LookPath("valkey-server"); err != nil {
			s.t.Fatal("this test needs redis-server or valkey-server on PATH")
		}
	}
	s.process = exec.Command(program, s.args...)
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	testbed.Await(s.t, "Redis to listen", func() bool {
		conn, err := net.Dial("unix", s.Socket)
		return err == nil && conn.Close() == nil
	})
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	s.process = nil
}

// Freeze stops the process, which leaves its connections open.
func (s *Server) Freeze() { s.signal("-STOP") }

// Thaw lets it go on.
func (s *Server) Thaw() { s.signal("-CONT") }

func (s *Server) signal(name string) {
	s.t.Helper()
	if err := exec.Command("sh", "-c", "kill "+name+" "+strconv.Itoa(s.process.Process.Pid)).Run(); err != nil {
		s.t.Fatal(err)
	}
}

// Delay adds to every round trip from now on.
func (s *Server) Delay(by time.Duration) { s.delay.Store(int64(by)) }

// Asks counts the requests for leave to call that have been sent.
func (s *Server) Asks() int { return strings.Count(s.Sent(), `"ask":`) }

// Sent is all that clients have sent through the relay.
func (s *Server) Sent() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.String()
}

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
	t.server.mu.Lock()
	t.server.sent.Write(p)
	t.server.mu.Unlock()
	time.Sleep(time.Duration(t.server.delay.Load()))
	return t.Conn.Write(p)
}
