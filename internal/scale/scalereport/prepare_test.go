package scalereport

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnothersFileIsNeverReplaced(t *testing.T) {
	for _, name := range Folder("").written() {
		g, folder := NewWithT(t), Folder(t.TempDir())
		g.Expect(os.MkdirAll(filepath.Dir(folder.Path(name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(folder.Path(name), []byte(`{"mine": true}`), 0o600)).To(Succeed())
		g.Expect(folder.Prepare()).Error().To(MatchError(ContainSubstring(name + " is not from an earlier scale test")))
		g.Expect(os.ReadFile(folder.Path(name))).To(MatchJSON(`{"mine": true}`))
		g.Expect(os.ReadDir(string(folder))).To(HaveLen(1))
	}
}

func TestOnlyAnEarlierRunsFilesMove(t *testing.T) {
	g, folder := NewWithT(t), Folder(t.TempDir())
	run := func() string {
		claim, err := folder.Prepare()
		g.Expect(err).NotTo(HaveOccurred())
		defer claim.Release()
		g.Expect(folder.Prepare()).Error().To(MatchError(ContainSubstring("another scale test")))
		g.Expect(os.WriteFile(folder.Path(LogsDir, "simulator.log"), nil, 0o600)).To(Succeed())
		return claim.Earlier
	}
	g.Expect(run()).To(BeEmpty())
	g.Expect(os.WriteFile(folder.Path(LogsDir, "mine.log"), nil, 0o600)).To(Succeed())
	g.Expect(filepath.Join(run(), LogsDir, "simulator.log")).To(BeARegularFile(), "a run that left no report does not bar the next")

	g.Expect(folder.Write(found(Controller, 10, 20))).To(Succeed())
	g.Expect(Load(run())).To(HaveField("Test", "jobs"))
	g.Expect(filepath.Glob(folder.Path("*.*"))).To(BeEmpty(), "every file of a report is known to Prepare")
	g.Expect(folder.Path(LogsDir, "mine.log")).To(BeARegularFile())
}
