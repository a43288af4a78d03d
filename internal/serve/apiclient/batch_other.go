//go:build !unix

package apiclient

import "net"

func wakeAt(net.Conn, int) {}
