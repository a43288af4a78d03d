//go:build unix

package apiclient

import (
	"net"
	"syscall"
)

// wakeAt keeps the kernel from waking Go's poller until a socket has so many bytes.
// It only saves CPU, so a socket that cannot do it is left as it is.
func wakeAt(conn net.Conn, bytes int) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
	}
}
