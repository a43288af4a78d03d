//go:build !linux

package intercept

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux can give a process mounts of its own")

func isolate(*exec.Cmd, string) error { return errNoNamespaces }

// Enter works only on Linux.
func Enter([]string) error { return errNoNamespaces }
