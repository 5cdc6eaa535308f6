package socket

import (
	"context"
	"errors"
	"net"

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
	ownedByAndOpenTo := "O:" + user.String() + "D:P(A;;GA;;;" + user.String() + ")"
	return winio.ListenPipe(
		name,
		&winio.PipeConfig{SecurityDescriptor: ownedByAndOpenTo, InputBufferSize: bufferSize, OutputBufferSize: bufferSize},
	)
}

// dial checks the pipe's owner: names are shared by all users, and clients send keys.
func dial(ctx context.Context, name string) (net.Conn, error) {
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
	security, err := windows.GetSecurityInfo(
		windows.Handle(pipe.Fd()),
		windows.SE_KERNEL_OBJECT,
		windows.OWNER_SECURITY_INFORMATION,
	)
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
