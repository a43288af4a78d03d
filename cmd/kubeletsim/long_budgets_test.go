//go:build long && linux

package main_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func peakMemory(w *world, p *testcluster.Process) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	w.Expect(err).NotTo(HaveOccurred())
	kibibytes, err := strconv.ParseInt(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindStringSubmatch(string(status))[1], 10, 64)
	w.Expect(err).NotTo(HaveOccurred())
	return kibibytes << 10
}

// Every budget is used up at once.
func TestGreedyPodsAndClientsFitWhatManifestsAllow(t *testing.T) {
	w := newWorldOn(t, "greedy", testcluster.Options{APIServerOnly: true})
	const nodes = 10
	manifests := testcluster.Kubeletsim(t, "manifests", fmt.Sprint("--nodes=", nodes), "--image=example.com/kubeletsim")
	w.Expect(manifests.Wait(patience)).To(BeZero(), manifests.Output())
	allowed := resource.MustParse(regexp.MustCompile(`limits:\s+memory: (\w+)`).FindStringSubmatch(manifests.Stdout())[1])
	simulator := w.run(fmt.Sprint("--nodes=", nodes))
	report := func(after string) { t.Logf("%d MiB at the peak, after %s", peakMemory(w, simulator)>>20, after) }
	node := func(i int) string { return fmt.Sprint("greedy-", i%nodes) }
	probing := func(command ...string) func(*v1.Pod) {
		return func(p *v1.Pod) {
			p.Spec.Containers[0].ReadinessProbe = &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: command}}, PeriodSeconds: 1}
		}
	}
	w.runPod("innocent", node(0), idling)
	const chatty = 5
	for i := range chatty {
		w.runPod(fmt.Sprint("chatty-", i), node(i), running("while sleep 0.1; do printf '%100000s\\n'; done"))
	}
	report("the start")

	for i, node := range []string{"real-0", node(0)} {
		w.createPod(fmt.Sprint("expanding-", i), node, idling, probing(append([]string{"echo"}, slices.Repeat([]string{"$(A)."}, 1000)...)...), func(p *v1.Pod) {
			p.Spec.Containers[0].Env = []v1.EnvVar{{Name: "A", Value: strings.Repeat("x", 120_000)}}
		})
	}
	for i := range 8 {
		greedy := running(`x=$(printf %500000s); y=$x.; for i in 1 2 3 4; do echo "$x" >/tmp/$i; done; echo "$x"; echo "$x" | sleep 9999`)
		w.createPod(fmt.Sprint("crowded-", i), node(i), greedy, func(p *v1.Pod) {
			p.Spec.Containers = slices.Repeat(p.Spec.Containers, 100)
			for j := range p.Spec.Containers {
				p.Spec.Containers[j].Name = fmt.Sprint("c", j)
			}
		})
	}
	w.Eventually(func() (*v1.EventList, error) {
		return w.cluster.Client.CoreV1().Events(w.name).List(w.ctx, metav1.ListOptions{FieldSelector: "reason=SimulatorOverBudget"})
	}).WithTimeout(5 * time.Minute).Should(HaveField("Items", Not(BeEmpty())))
	time.Sleep(20 * time.Second)
	report("the pods of 100 containers")

	ctx, leave := context.WithCancel(w.ctx)
	defer leave()
	// client-go cannot close a connection on which it is stuck, so the clients' are cut for them.
	front := w.listen()
	go forward(ctx, front, strings.TrimPrefix(w.cluster.RESTConfig().Host, "https://"))
	for i := range 100 {
		pod := fmt.Sprint("chatty-", i%chatty)
		go func() { _, _ = w.pods.GetLogs(pod, &v1.PodLogOptions{Follow: true}).Stream(ctx) }()
		for protocol := range protocols {
			options := remotecommand.StreamOptions{Stdin: []io.Reader{nil, endless{}}[i%2], Stdout: stuck{ctx, nil}}
			address := w.streamURL(pod, options, "cat", "/dev/zero")
			address.Host = front.Addr().String()
			w.streamAt(ctx, protocol, address, options)
		}
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(20 * time.Second)
	report("300 stuck clients")

	for i := range 300 {
		w.createPod(fmt.Sprint("busy-", i), node(i), idling, probing("sh", "-c", "until [ -f /tmp/ready ]; do :; done"))
	}
	time.Sleep(20 * time.Second)
	began := time.Now()
	w.runPod("plain", node(1))
	t.Logf("A plain pod took %v to start.", time.Since(began).Round(time.Millisecond))
	for protocol := range protocols {
		var said strings.Builder
		w.Expect(w.outcome(w.stream(ctx, protocol, "innocent", remotecommand.StreamOptions{Stdout: &said}, "echo", "here"))).To(Succeed())
		w.Expect(said.String()).To(Equal("here\n"))
	}
	w.Expect(w.logs("innocent", v1.PodLogOptions{})).To(Equal("hello\n"))
	w.Expect(w.restarts("innocent")).To(BeZero())
	report("300 busy probes")
	w.Expect(peakMemory(w, simulator)).To(BeNumerically("<", allowed.Value()))
}
