//go:build !unix

package kubeapi

import "net"

func wakeAt(net.Conn, int) {}
