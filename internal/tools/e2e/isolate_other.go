//go:build !linux

package main

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("the suite runs only in a network namespace, and those need Linux; use a virtual machine or a container")

func isolate(context.Context, []string) error { return errNotLinux }
func enterIsolation() error                   { return errNotLinux }
