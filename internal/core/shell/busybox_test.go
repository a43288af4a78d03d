//go:build long

package shell

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite "+tablePath+" from the installed busybox")

// TestBusybox checks the table against the real thing. Its scripts write only
// to relative paths, and signal only their own processes.
func TestBusybox(t *testing.T) {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		t.Skip("busybox is not installed")
	}
	bin := t.TempDir()
	list, err := exec.Command(busybox, "--list").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(list)) {
		if err := os.Symlink(busybox, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	table, entries := readTable(t)
	for _, e := range entries {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, busybox, "-c", e.script)
		cmd.Args[0], cmd.Dir, cmd.Env = "sh", t.TempDir(), []string{"PATH=" + bin}
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		cancel()
		got := outcome(cmd.ProcessState.ExitCode(), stdout.String()+stderr.String())
		if table += "=== script\n" + e.script + "\n--- " + got; got != e.want && !*update {
			t.Errorf("%s\n--- busybox: %s--- table: %s", e.script, got, e.want)
		}
	}
	if *update {
		if err := os.WriteFile(tablePath, []byte(table), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
