package shell

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

const tablePath = "testdata/scripts.txt"

type tableEntry struct{ script, want string }

func readTable(t testing.TB) (header string, entries []tableEntry) {
	data, err := os.ReadFile(tablePath)
	if err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(string(data), "=== script\n")
	for _, part := range parts[1:] {
		script, want, _ := strings.Cut(part, "\n--- ")
		entries = append(entries, tableEntry{script, want})
	}
	if len(entries) == 0 {
		t.Fatal("no scripts in", tablePath)
	}
	return parts[0], entries
}

func outcome(code int, output string) string { return fmt.Sprintf("exit %d\n%s\n", code, output) }

func TestScriptsMatchBusybox(t *testing.T) {
	_, entries := readTable(t)
	for _, e := range entries {
		p := newPod(t)
		p.env.WorkingDir = "/work"
		exec := p.start("busybox", "sleep", "infinity").Exec(p.now, Compile("busybox", sh(e.script), nil))
		p.run(5 * time.Second)
		r, done := exec.Result()
		if got := outcome(int(r.Code), r.Stdout+r.Stderr); !done || got != e.want {
			t.Errorf("%s\n--- got (ended: %v): %s--- want: %s", e.script, done, got, e.want)
		}
	}
}
