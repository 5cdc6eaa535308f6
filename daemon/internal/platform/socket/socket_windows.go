package socket

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

func currentUser() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

func listen(name string) (net.Listener, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	const bufferSize = 64 << 10
	access := "O:" + user.String() + "D:P(A;;GA;;;" + user.String() + ")" // owned by the user, and open to no other
	config := winio.PipeConfig{SecurityDescriptor: access, InputBufferSize: bufferSize, OutputBufferSize: bufferSize}
	listener, err := winio.ListenPipe(name, &config)
	if err == nil {
		spendFirstInstance(name)
	}
	return listener, err
}

// spendFirstInstance is for Wine. winio holds a pipe's name with an instance that it never reads. Windows lets
// nobody connect to that one, and refuses this call; Wine would give it to the first client, which then hangs.
func spendFirstInstance(name string) {
	if file, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
		_ = file.Close()
	}
}

// Dial connects to the daemon. It checks the pipe's owner: names are shared by all users, and clients send keys.
func Dial(ctx context.Context, name string) (net.Conn, error) {
	conn, err := winio.DialPipeContext(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := checkOwner(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func checkOwner(conn net.Conn) error {
	pipe, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return errors.New("the pipe's owner cannot be checked")
	}
	handle := windows.Handle(pipe.Fd())
	security, err := windows.GetSecurityInfo(handle, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	user, err := currentUser()
	if err == nil && !owner.Equals(user) {
		err = errors.New("the pipe belongs to another user")
	}
	return err
}
