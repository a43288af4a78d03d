package explain

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// reports returns the report on each workload of a file, by its name.
func reports(g Gomega, path string, p profile.Profile) map[string]string {
	file, err := manifest.Read(path)
	g.Expect(err).To(Succeed())
	g.Expect(file.Workloads).NotTo(BeEmpty())
	all := map[string]string{}
	for _, w := range file.Workloads {
		all[w.Name], err = Workload(file, w, Options{Profile: p, For: 10 * time.Minute})
		g.Expect(err).To(Succeed(), w.Name)
	}
	return all
}

func TestEverydayTemplatesEndAsOnARealNode(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	endings := map[string]string{
		"ready":     "pod is Running and Ready\n             and no other change in the first 10m0s\n",
		"succeeded": "pod is Succeeded\n",
		"failed":    "pod is Failed\n",
	}
	for name, report := range reports(g, "testdata/everyday.yaml", profile.Faithful()) {
		want, _, _ := strings.Cut(name, "-")
		g.Expect(endings).To(HaveKey(want))
		life, _, _ := strings.Cut(report, "  If it is deleted")
		g.Expect(life).To(HaveSuffix(endings[want]), name)
		g.Expect(life).NotTo(Or(ContainSubstring("after restart"), ContainSubstring("Warning")), name)
	}
}

func TestReadingsAreTold(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	p := profile.Faithful()
	told := reports(g, "testdata/unknown-programs.yaml", p)
	for name, readings := range map[string][]string{
		"server-in-never-pod": {`"/usr/sbin/sshd" is a well-known server, and runs until it is stopped`},
		"server-not-last":     {"it is meant to keep running, since it is always restarted", `"my-server" runs until it is stopped`},
		"work-not-last":       {"it is meant to end, unless it runs a well-known server", `"python" works for 10s, and succeeds`},
		"daemon-then-sleep":   {`"ray" succeeds at once`},
		"guard-on-claim":      {"the condition `[ -f /d/lock ]` is taken to be false"},
	} {
		for _, reading := range readings {
			g.Expect(told[name]).To(ContainSubstring("    Reading: " + reading + "\n"))
		}
		g.Expect(told[name]).NotTo(ContainSubstring("Warning"))
	}
	g.Expect(told["cat-on-tty"]).NotTo(Or(ContainSubstring("Reading"), ContainSubstring("pod is Succeeded")))

	p.RunTime = simtime.Forever
	g.Expect(reports(g, "testdata/unknown-programs.yaml", p)["work-not-last"]).To(And(
		ContainSubstring("since the run time is forever"), ContainSubstring("no other change in the first 10m0s")))
}
