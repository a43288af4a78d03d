package podenv

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	upstream "k8s.io/kubernetes/pkg/kubelet/util/env"
)

func TestEnvFileIsReadAsTheKubeletReadsIt(t *testing.T) {
	pieces := []string{"A='1'\n", "B='2'\n", "A='", "B=", "A", "=", "'", "'\n", "x", " ", "\t", "#", "\n", "\r\n"}
	r, file, found := rand.New(rand.NewPCG(1, 0)), filepath.Join(t.TempDir(), "env"), 0
	for range 5000 {
		content := ""
		for range r.IntN(7) {
			content += pieces[r.IntN(len(pieces))]
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		want, wantErr := upstream.ParseEnv(file, "A")
		// ext4 would wait for the disk each time that the file is written over.
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
		if got, err := envFileValue(content, "A"); got != want || (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got %q, %v; the kubelet has %q, %v", content, got, err, want, wantErr)
		}
		if want != "" {
			found++
		}
	}
	if found < 100 {
		t.Errorf("only %d files had a value", found)
	}
}
