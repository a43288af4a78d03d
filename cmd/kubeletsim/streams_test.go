package main_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/client-go/util/exec"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// These tests reach the kubelet's API through the API server, and so through its egress socket.

func running(script string) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.Spec.TerminationGracePeriodSeconds = new(int64(1))
		p.Spec.Containers[0].Image, p.Spec.Containers[0].Command = "busybox", []string{"sh", "-c", script}
	}
}

var idling = running("echo hello; sleep 100000")

func (w *world) startKubectl(input io.Reader, args ...string) *testcluster.Process {
	w.t.Helper()
	cmd := testcluster.Command(w.t, testcluster.ClusterBinary, append([]string{"kubectl", "--cache-dir", w.t.TempDir(), w.kubeconfig(nil)}, args...)...)
	cmd.Stdin = input
	return testcluster.Run(w.t, cmd)
}

func (w *world) kubectlFails(args ...string) string {
	w.t.Helper()
	p := w.startKubectl(nil, args...)
	w.Expect(p.Wait(patience)).To(Equal(1), p.Output())
	return p.Output()
}

func (w *world) logs(pod string, options v1.PodLogOptions) (string, error) {
	result := w.pods.GetLogs(pod, &options).Do(w.ctx)
	if err := result.Error(); err != nil {
		return "", err
	}
	text, err := result.Raw()
	return string(text), err
}

// protocols are those that client-go speaks.
var protocols = map[string]func(*rest.Config, *url.URL) (remotecommand.Executor, error){
	"spdy": func(c *rest.Config, u *url.URL) (remotecommand.Executor, error) {
		return remotecommand.NewSPDYExecutor(c, http.MethodPost, u)
	},
	"websocket": func(c *rest.Config, u *url.URL) (remotecommand.Executor, error) {
		return remotecommand.NewWebSocketExecutor(c, http.MethodGet, u.String())
	},
}

// streamURL is that of an exec, or with no command of an attach.
func (w *world) streamURL(pod string, s remotecommand.StreamOptions, command ...string) *url.URL {
	subresource := "exec"
	if len(command) == 0 {
		subresource = "attach"
	}
	return w.cluster.Client.CoreV1().RESTClient().Get().Namespace(w.name).Resource("pods").Name(pod).SubResource(subresource).VersionedParams(
		&v1.PodExecOptions{Command: command, Stdin: s.Stdin != nil, Stdout: s.Stdout != nil, Stderr: s.Stderr != nil, TTY: s.Tty}, scheme.ParameterCodec).URL()
}

// stream starts an exec or an attach, and returns where its result will come.
func (w *world) stream(ctx context.Context, protocol, pod string, s remotecommand.StreamOptions, command ...string) <-chan error {
	w.t.Helper()
	return w.streamAt(ctx, protocol, w.streamURL(pod, s, command...), s)
}

func (w *world) streamAt(ctx context.Context, protocol string, address *url.URL, s remotecommand.StreamOptions) <-chan error {
	w.t.Helper()
	executor, err := protocols[protocol](w.cluster.RESTConfig(), address)
	w.Expect(err).NotTo(HaveOccurred())
	result := make(chan error, 1)
	go func() { result <- executor.StreamWithContext(ctx, s) }()
	return result
}

func (w *world) outcome(result <-chan error) (err error) {
	w.t.Helper()
	w.Eventually(result).WithPolling(10 * time.Millisecond).Should(Receive(&err))
	return err
}

func exitCode(code int) OmegaMatcher {
	return MatchError(func(err error) bool {
		exit, ok := errors.AsType[exec.CodeExitError](err)
		return ok && exit.Code == code
	}, fmt.Sprint("exit code ", code))
}

// keyboard returns an input that stays open, and a way to type on it.
func (w *world) keyboard() (*os.File, func(string)) {
	from, to, err := os.Pipe()
	w.Expect(err).NotTo(HaveOccurred())
	w.t.Cleanup(func() { _, _ = to.Close(), from.Close() })
	return from, func(keys string) { w.Expect(to.WriteString(keys)).To(Equal(len(keys))) }
}

func TestLogs(t *testing.T) {
	w := newWorld(t, "logs")
	w.run("--nodes=2")
	w.createPod("unpullable", "logs-0", func(p *v1.Pod) { p.Spec.Containers[0].Image = "registry.invalid/app" })
	w.createPod("restarted", "logs-0", running("if [ -f /v/ran ]; then echo second; sleep 100000; fi; touch /v/ran; echo first; exit 1"), func(p *v1.Pod) {
		p.Spec.Volumes = []v1.Volume{{Name: "v", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}}
		p.Spec.Containers[0].VolumeMounts = []v1.VolumeMount{{Name: "v", MountPath: "/v"}}
	})
	w.createPod("verbose", "logs-0", running(`printf '%700000s\n'; printf '%700000s\n'; sleep 100000`))
	w.runPod("app", "logs-1", running("echo one; echo '<b>two</b>' >&2; sleep 2; echo three; until [ -f /tmp/go ]; do sleep 0.2; done; seq 10000; exit 0"),
		func(p *v1.Pod) { p.Spec.RestartPolicy = v1.RestartPolicyNever })

	const all = "one\n<b>two</b>\nthree\n"
	follower := w.startKubectl(nil, "logs", "-f", "app")
	follower.WaitForOutput(all, patience)
	stamped := regexp.MustCompile(`^(\S+) one\n\S+ <b>two</b>\n(\S+) three\n$`).FindStringSubmatch(w.kubectl("", "logs", "app", "--timestamps"))
	w.Expect(stamped).To(HaveLen(3))
	first, err := time.Parse(time.RFC3339Nano, stamped[1])
	w.Expect(first, err).To(BeTemporally("~", w.pod("app").Status.ContainerStatuses[0].State.Running.StartedAt.Time, 2*time.Second))
	for want, options := range map[string]v1.PodLogOptions{
		all:                   {SinceSeconds: new(int64(3600))},
		"<b>two</b>\nthree\n": {TailLines: new(int64(2))},
		"":                    {TailLines: new(int64(0))},
		"one\n<":              {LimitBytes: new(int64(5)), Follow: true},
		"three\n":             {SinceTime: new(metav1.NewTime(first.Add(time.Second)))},
	} {
		w.Expect(w.logs("app", options)).To(Equal(want))
	}
	w.Eventually(w.logs).WithArguments("app", v1.PodLogOptions{SinceSeconds: new(int64(1))}).Should(BeEmpty())

	t.Log("A follower gets a burst, and ends with the container.")
	w.kubectl("", "exec", "app", "--", "touch", "/tmp/go")
	w.Expect(follower.Wait(patience)).To(BeZero())
	w.Expect(follower.Stdout()).To(Equal(all + numbers(10000)))
	w.Eventually(w.logs).WithArguments("app", v1.PodLogOptions{}).Should(Equal(all + numbers(10000)))

	w.Eventually(w.logs).WithArguments("verbose", v1.PodLogOptions{}).Should(Equal(fmt.Sprintf("kubeletsim: 700001 bytes of this log were dropped here\n%700000s\n", "")))
	w.Eventually(w.logs).WithArguments("restarted", v1.PodLogOptions{}).Should(Equal("second\n"))
	w.Expect(w.kubectl("", "logs", "restarted", "--previous")).To(Equal("first\n"))
	w.Expect(w.logs("app", v1.PodLogOptions{Previous: true})).Error().To(MatchError(`previous terminated container "app" in pod "app" not found`))
	w.Expect(w.kubectlFails("logs", "unpullable")).To(ContainSubstring(`container "app" in pod "unpullable" is waiting to start: `))
}

func TestLogsOverAWebSocket(t *testing.T) {
	w := newWorld(t, "socket-logs")
	w.run("--nodes=1")
	w.createPod("app", "socket-logs-0", running("seq 1000"), func(p *v1.Pod) { p.Spec.RestartPolicy = v1.RestartPolicyNever })
	w.Eventually(w.pod).WithArguments("app").Should(HaveField("Status.Phase", v1.PodSucceeded))
	for _, c := range []struct {
		options v1.PodLogOptions
		want    string
	}{{want: numbers(1000)}, {v1.PodLogOptions{TailLines: new(int64(1))}, "1000\n"}, {v1.PodLogOptions{Follow: true}, numbers(1000)}} {
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, w.pods.GetLogs("app", &c.options).URL().String(), nil)
		w.Expect(err).NotTo(HaveOccurred())
		transport, holder, err := websocket.RoundTripperFor(w.cluster.RESTConfig())
		w.Expect(err).NotTo(HaveOccurred())
		conn, err := websocket.Negotiate(transport, holder, request, "binary.k8s.io")
		w.Expect(err).NotTo(HaveOccurred())
		var got []byte
		for err == nil {
			var message []byte
			_, message, err = conn.ReadMessage()
			got = append(got, message...)
		}
		_ = conn.Close()
		w.Expect(string(got)).To(Equal(c.want))
	}
}

func numbers(last int) string {
	var text strings.Builder
	for i := 1; i <= last; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func TestExecAndAttach(t *testing.T) {
	t.Parallel()
	for protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t, protocol)
			w.run("--nodes=1")
			w.createPod("filter", protocol+"-0", running("cat; echo over >&2"), func(p *v1.Pod) {
				p.Spec.RestartPolicy, p.Spec.Containers[0].Stdin, p.Spec.Containers[0].StdinOnce = v1.RestartPolicyNever, true, true
			})
			w.createPod("console", protocol+"-0", running("sh"), func(p *v1.Pod) { p.Spec.Containers[0].Stdin, p.Spec.Containers[0].TTY = true, true })
			w.runPod("app", protocol+"-0", idling)
			var stdout, stderr bytes.Buffer
			run := func(pod, input string, command ...string) error {
				stdout.Reset()
				stderr.Reset()
				return w.outcome(w.stream(w.ctx, protocol, pod, remotecommand.StreamOptions{Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr}, command...))
			}

			w.Expect(run("app", "in", "sh", "-c", "cat; hostname >&2; exit 42")).To(exitCode(42))
			w.Expect([]string{stdout.String(), stderr.String()}).To(HaveExactElements("in", "app\n"))
			large := strings.Repeat("\x00\xff binary\n", 50_000)
			w.Expect(run("app", large, "cat")).To(Succeed())
			w.Expect(stdout.String() == large).To(BeTrue(), "%d of %d bytes came back", stdout.Len(), len(large))
			w.Expect(run("app", "", "nosuch")).To(MatchError(ContainSubstring(`exec: "nosuch": executable file not found in $PATH`)))

			t.Log("An attach feeds the container's own command, and loses nothing.")
			w.awaitPod("filter")
			w.Expect(run("filter", numbers(20_000))).To(Succeed())
			w.Expect([]any{stdout.String() == numbers(20_000), stderr.String()}).To(HaveExactElements(true, "over\n"))
			w.Eventually(w.pod).WithArguments("filter").Should(HaveField("Status.Phase", v1.PodSucceeded))

			t.Log("Both have terminals.")
			w.awaitPod("console")
			for _, command := range [][]string{{"sh"}, nil} {
				keyboard, press := w.keyboard()
				screen := gbytes.NewBuffer()
				result := w.stream(w.ctx, protocol, "console",
					remotecommand.StreamOptions{Stdin: keyboard, Stdout: screen, Tty: true, TerminalSizeQueue: &resizes{100}}, command...)
				press("echo $((6*7))\r")
				w.Eventually(screen).Should(gbytes.Say("\r\n42\r\n/ # "))
				if press("exit 3\r"); command != nil {
					w.Expect(w.outcome(result)).To(exitCode(3))
				} else {
					w.Expect(w.outcome(result)).To(Succeed())
				}
			}

			t.Log("An exec ends with its container.")
			screen := gbytes.NewBuffer()
			result := w.stream(w.ctx, protocol, "app", remotecommand.StreamOptions{Stdout: screen}, "sh", "-c", "echo begun; sleep 1000")
			w.Eventually(screen).Should(gbytes.Say("begun"))
			w.Expect(w.pods.Delete(w.ctx, "app", metav1.DeleteOptions{})).To(Succeed())
			w.Expect(w.outcome(result)).To(exitCode(137))
		})
	}
}

type resizes struct{ left uint16 }

func (r *resizes) Next() *remotecommand.TerminalSize {
	if r.left--; r.left == 0 {
		return nil
	}
	return &remotecommand.TerminalSize{Width: r.left, Height: 24}
}

func TestExecOverTheOldWebSocketProtocols(t *testing.T) {
	w := newWorld(t, "channels")
	w.run("--nodes=1")
	w.runPod("app", "channels-0", idling)
	for protocol, status := range map[string]string{"channel.k8s.io": "exit code 3", "v4.channel.k8s.io": `{"reason":"ExitCode","message":"3"}`} {
		transport, holder, err := websocket.RoundTripperFor(w.cluster.RESTConfig())
		w.Expect(err).NotTo(HaveOccurred())
		address := w.streamURL("app", remotecommand.StreamOptions{Stdin: os.Stdin, Stdout: io.Discard}, "sh", "-c", "read name; echo hello $name; exit 3")
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, address.String(), nil)
		w.Expect(err).NotTo(HaveOccurred())
		conn, err := websocket.Negotiate(transport, holder, request, protocol)
		w.Expect(err).NotTo(HaveOccurred())
		const binaryMessage = 2
		w.Expect(conn.WriteMessage(binaryMessage, []byte("\x00you\n"))).To(Succeed())
		w.Expect(conn.SetReadDeadline(time.Now().Add(patience))).To(Succeed())
		channels := map[byte]string{}
		for _, frame, err := conn.ReadMessage(); err == nil; _, frame, err = conn.ReadMessage() {
			channels[frame[0]] += string(frame[1:])
		}
		w.Expect(channels).To(And(HaveKeyWithValue(byte(1), "hello you\n"), HaveKeyWithValue(byte(3), ContainSubstring(status))), protocol)
		_ = conn.Close()
	}
}

func TestKubectlRunsDebugsAndForwardsNoPort(t *testing.T) {
	w := newWorld(t, "kubectl")
	w.run("--nodes=1")
	w.runPod("app", "kubectl-0")

	p := w.startKubectl(strings.NewReader("echo $((6*7))\nexit 3\n"), "run", "once", "-i", "--rm", "--restart=Never", "--image=busybox", `--overrides={"spec":{"nodeName":"kubectl-0"}}`)
	w.Expect(p.Wait(patience)).To(Equal(3), p.Output())
	w.Expect(p.Stdout()).To(HavePrefix("42\n"))
	w.Eventually(w.pod).WithArguments("once").Should(BeNil())

	w.Expect(w.kubectl("hostname\n", "debug", "app", "-iq", "--image=ubuntu", "--profile=general")).To(Equal("app\n"))

	w.Expect(w.kubectlFails("cp", w.file("text"), "app:/tmp/file")).To(ContainSubstring("does not simulate tar"))
	w.Expect(w.kubectlFails("exec", "app", "--", "sh", "-c", "tar cf - /etc/hostname | tail -c+1")).To(ContainSubstring("does not simulate tar"))
	w.Expect(w.kubectlFails("cp", "app:/etc/hostname", w.file(""))).To(ContainSubstring("does not simulate tar"))
	w.Expect(w.kubectlFails("port-forward", "app", ":80")).To(ContainSubstring("has no pod network"))
}

func TestFaultsReachTheKubeletsAPI(t *testing.T) {
	w := newWorld(t, "silent")
	w.run("--nodes=2")
	w.createPod("other", "silent-1", idling)
	w.runPod("app", "silent-0", idling)
	w.awaitPod("other")
	for _, fault := range []string{"stop", "partition"} {
		follower, err := w.pods.GetLogs("app", &v1.PodLogOptions{Follow: true}).Stream(w.ctx)
		w.Expect(err).NotTo(HaveOccurred())
		followed := gbytes.BufferReader(follower)
		var results []<-chan error
		for protocol := range protocols {
			screen := gbytes.NewBuffer()
			results = append(results, w.stream(w.ctx, protocol, "app", remotecommand.StreamOptions{Stdout: screen}, "sh", "-c", "echo begun; sleep 1000"))
			w.Eventually(screen).Should(gbytes.Say("begun"))
		}

		w.do("fault", fault, "silent-0")
		w.Eventually(followed.Closed).Should(BeTrue())
		for _, result := range results {
			w.Eventually(result).Should(Receive())
		}
		w.Expect(w.logs("app", v1.PodLogOptions{})).Error().To(MatchError(ContainSubstring("node silent-0 does not answer")))
		w.Expect(w.logs("other", v1.PodLogOptions{})).To(Equal("hello\n"))

		w.do("fault", "heal", "silent-0")
		w.Eventually(w.logs).WithArguments("app", v1.PodLogOptions{}).Should(Equal("hello\n"))
	}
}

var metricsURL = regexp.MustCompile(`"Serving metrics" url="(http://[^/]*)/metrics"`)

// stuck is a client that reads nothing, until its context ends.
type stuck struct {
	ctx   context.Context
	begun chan struct{}
}

func (s stuck) Write([]byte) (int, error) {
	select {
	case s.begun <- struct{}{}:
	default:
	}
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestClientsThatHangAndGoLeaveNothing(t *testing.T) {
	w := newWorld(t, "stuck")
	simulator := w.run("--nodes=1", "--metrics-address=:0", "--pprof")
	w.runPod("app", "stuck-0", idling, func(p *v1.Pod) { p.Spec.Containers[0].Stdin = true })
	goroutines := func() (string, error) {
		reply, err := http.Get(metricsURL.FindStringSubmatch(simulator.Output())[1] + "/debug/pprof/goroutine?debug=1")
		if err != nil {
			return "", err
		}
		defer func() { _ = reply.Body.Close() }()
		text, err := io.ReadAll(reply.Body)
		return string(text), err
	}

	ctx, leave := context.WithCancel(w.ctx)
	defer leave()
	// client-go cannot close a connection on which it is stuck, so the clients' are cut for them.
	front := w.listen()
	go forward(ctx, front, strings.TrimPrefix(w.cluster.RESTConfig().Host, "https://"))
	start := func(protocol string, s remotecommand.StreamOptions, command ...string) {
		address := w.streamURL("app", s, command...)
		address.Host = front.Addr().String()
		w.streamAt(ctx, protocol, address, s)
	}
	follower, err := w.pods.GetLogs("app", &v1.PodLogOptions{Follow: true}).Stream(ctx)
	w.Expect(follower, err).NotTo(BeNil())
	for protocol := range protocols {
		for _, client := range []struct {
			stdin  io.Reader
			script string
		}{{nil, "cat /dev/zero"}, {endless{}, "echo begun; sleep 1000"}, {nil, "echo begun; sleep 1000"}} {
			out := stuck{ctx, make(chan struct{}, 1)}
			start(protocol, remotecommand.StreamOptions{Stdin: client.stdin, Stdout: out}, "sh", "-c", client.script)
			w.Eventually(out.begun).Should(Receive())
		}
		start(protocol, remotecommand.StreamOptions{Stdin: endless{}, Stdout: io.Discard})
	}
	sessions := MatchRegexp(`internal/serve/kubeletserver|spdystream|wsstream`)
	w.Eventually(goroutines).Should(And(sessions, says("awaitRoom", "target.attach", "containerLogs")))
	w.runPod("unhindered", "stuck-0")

	leave()
	w.Eventually(goroutines).ShouldNot(sessions)
	w.Expect(w.kubectl("", "exec", "app", "--", "sh", "-c", "pidof cat sleep | wc -w")).To(Equal("1\n"))
}
