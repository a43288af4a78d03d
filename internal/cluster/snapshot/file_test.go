package snapshot

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDamagedSnapshotIsRefused(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	w, err := newWriter(&file, Settings{Flags: []string{"--nodes=3"}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(w.write([]byte("/pods/a/b"), []byte("value"))).To(Succeed())
	g.Expect(w.close()).To(Succeed())
	whole := file.Bytes()
	open := func(data []byte) (*Snapshot, error) {
		return Open(t.Context(), bytes.NewReader(data), int64(len(data)))
	}

	g.Expect(open(whole)).To(And(HaveField("Settings.Flags", ConsistOf("--nodes=3")), HaveField("Size.Bytes", BeEquivalentTo(5))))
	for i := range whole {
		g.Expect(open(whole[:i])).Error().To(HaveOccurred(), "cut at %d", i)
		changed := bytes.Clone(whole)
		changed[i] ^= 1
		g.Expect(open(changed)).Error().To(HaveOccurred(), "changed at %d", i)
	}
	g.Expect(open(append(bytes.Clone(whole), 0))).Error().To(HaveOccurred())
	g.Expect(open(bytes.Replace(whole, []byte(" 1\n"), []byte(" 2\n"), 1))).Error().To(MatchError(ContainSubstring("upgrade")))
}

func TestFailedWriteKeepsEarlierFile(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "saved")
	write := func(text string, outcome error) error {
		return WriteFile(path, Prefix, func(w io.Writer) error {
			_, err := io.WriteString(w, Prefix+text)
			return errors.Join(err, outcome)
		})
	}
	g.Expect(write("first", nil)).To(Succeed())
	g.Expect(write("second", nil)).To(Succeed())
	g.Expect(write("third", io.ErrShortWrite)).To(MatchError(io.ErrShortWrite))
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo(Prefix + "second"))
	g.Expect(os.ReadDir(dir)).To(HaveLen(1))
}
