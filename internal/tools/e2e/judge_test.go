package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
)

const (
	fakeCluster = "#!/bin/sh\necho The cluster is ready\nexec sleep 600\n"
	// fakeGinkgo hands in the report that lies beside it. Its home is the batch's folder.
	fakeGinkgo = "#!/bin/sh\ncp \"$(dirname \"$0\")/report\" \"$HOME/" + reportFile + "\"\n"
)

func TestBatchesRunSideBySideIntoOneListing(t *testing.T) {
	g := NewWithT(t)
	programs := t.TempDir()
	o := options{procs: 1, serial: 2, suite: programs, cluster: filepath.Join(programs, "cluster"), out: t.TempDir()}
	specs := []spec{{tier: "A", name: "one"}, {tier: "A", name: "two [Serial]"}, {tier: "A", name: "three [Serial]"}}
	var ran types.SpecReports
	for i, state := range []types.SpecState{types.SpecStatePassed, types.SpecStateFailed, types.SpecStatePassed} {
		ran = append(ran, types.SpecReport{LeafNodeType: types.NodeTypeIt, LeafNodeText: specs[i].name, State: state})
	}
	report, err := json.Marshal([]types.Report{{SpecReports: ran}})
	g.Expect(err).NotTo(HaveOccurred())
	for name, content := range map[string]string{"cluster": fakeCluster, "ginkgo": fakeGinkgo, "report": string(report)} {
		g.Expect(os.WriteFile(filepath.Join(programs, name), []byte(content), 0o700)).To(Succeed())
	}

	g.Expect(o.judge(t.Context(), specs)).To(MatchError(errReported))
	listed, err := os.ReadFile(filepath.Join(o.out, "results.tsv"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(strings.Split(string(listed), "\n")).To(ContainElements(
		MatchRegexp(`passed.*one`), MatchRegexp(`failed.*two`), MatchRegexp(`passed.*three`)))
}
