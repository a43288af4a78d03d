package child

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// wrapperVariable makes the test's binary the parent of a command.
const wrapperVariable = "KUBELETSIM_TEST_WRAPPER"

// TestAtATerminalAWrappersChildrenEndToo has a command that, like "go run", passes no signal on.
func TestAtATerminalAWrappersChildrenEndToo(t *testing.T) {
	if os.Getenv(wrapperVariable) != "" {
		runWrapper(t)
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			g := NewWithT(t)
			reader, writer, err := os.Pipe()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(reader.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
			parent := exec.Command(os.Args[0], "-test.run=^TestAtATerminalAWrappersChildrenEndToo$")
			parent.Env = append(os.Environ(), wrapperVariable+"=1")
			parent.Stdout = writer
			g.Expect(parent.Start()).To(Succeed())
			g.Expect(writer.Close()).To(Succeed())
			g.Expect(bufio.NewReader(reader).ReadString('\n')).To(Equal("running\n"))

			g.Expect(parent.Process.Signal(signal)).To(Succeed())
			g.Expect(io.ReadAll(reader)).Error().NotTo(HaveOccurred(), "the pipe closes only when the grandchild is gone too")
			_ = parent.Wait() // It was told to end.
			g.Expect(reader.Close()).To(Succeed())
		})
	}
}

func runWrapper(t *testing.T) {
	g := NewWithT(t)
	signals, stop := NotifyEnd()
	defer stop()
	cmd := exec.Command("/bin/sh", "-c", `sh -c 'read -r _; echo running; exec sleep 200'; true`)
	cmd.Stdout = os.Stdout
	guarded, err := cmd.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	running, err := startAtTerminal(cmd)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(guarded.Close()).To(Succeed())
	running.signal((<-signals).(syscall.Signal))
	<-running.ended
}
