// Package tunnel carries the local API server's connections to the simulators
// that run its nodes, so that no node's address is ever dialled.
//
// A simulator listens nowhere. It keeps a connection to the egress socket, on
// which the Hub rings with a byte. For each ring it opens another, reads an
// address from it, and says whether a node of its own answers there.
package tunnel

import (
	"errors"
	"io"
	"strings"
	"time"
)

// A simulator's connection begins with an HTTP request of one of these methods, whose path names the simulator.
const (
	methodListen = "LISTEN"
	methodAnswer = "ANSWER"
)

// The replies to an address. Any other line is why the node does not answer.
const (
	replyConnected = "connected"
	replyUnknown   = "unknown"
)

// StandInsPath is found on an API server whose egress answers for simulated pods too, and on no other.
const StandInsPath = "/kubeletsim/stand-ins"

const patience = 10 * time.Second

// ErrUnknown is for an address that is no node's.
var ErrUnknown = errors.New("no node has this address")

func writeLine(w io.Writer, line string) error {
	_, err := io.WriteString(w, strings.ReplaceAll(line, "\n", " ")+"\n")
	return err
}

// readLine leaves unread what follows the line.
func readLine(r io.Reader) (string, error) {
	const longest = 1024
	var line []byte
	for b := make([]byte, 1); len(line) < longest; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			return string(line), err
		}
	}
	return "", errors.New("the line is too long")
}
