package child_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
)

func TestEnds(t *testing.T) {
	for name, test := range map[string]struct {
		script  string
		end     func(*child.Process)
		how     string
		unasked bool
	}{
		"by itself":        {"sleep 1000 & echo; exit 3", func(*child.Process) {}, "exit status 3", true},
		"when asked":       {"trap 'exit 4' TERM; sleep 1000 & echo; wait", func(p *child.Process) { p.Stop(time.Minute) }, "exit status 4", false},
		"after its grace":  {"trap '' TERM; sleep 1000 & echo; wait", func(p *child.Process) { p.Stop(time.Millisecond) }, "signal: killed", false},
		"when it's killed": {"sleep 1000 & echo; wait", (*child.Process).Kill, "signal: killed", false},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			reader, writer, err := os.Pipe()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(reader.SetDeadline(time.Now().Add(2 * time.Minute))).To(Succeed())
			p, err := child.Start(exec.Command("/bin/sh", "-c", test.script), writer)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(writer.Close()).To(Succeed())
			g.Expect(bufio.NewReader(reader).ReadString('\n')).To(Equal("\n"))

			test.end(p)
			how, unasked := p.Died()
			g.Expect(how).To(Equal(test.how))
			g.Expect(unasked).To(Equal(test.unasked))
			g.Expect(io.ReadAll(reader)).Error().NotTo(HaveOccurred(), "the pipe closes only when the grandchild is gone too")
			g.Expect(reader.Close()).To(Succeed())
		})
	}
}
