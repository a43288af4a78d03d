package prober_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	// now is one second into each container's life.
	now = simtime.Time(1e18)

	idle    = `image: busybox, command: [sleep, "600"]`
	netexec = `image: agnhost, args: [netexec], ports: [{name: web, containerPort: 8080}]`
	grpc    = `image: agnhost, args: [grpc-health-checking]`
	unknown = `image: nginx`
)

// run starts a container. Its pod's address is on loopback, in case a probe should dial after all.
func run(t *testing.T, container, script string) (*fakeruntime.Pod, *fakeruntime.Container) {
	t.Helper()
	var in v1.Pod
	if err := yaml.UnmarshalStrict([]byte("spec: {restartPolicy: Always, containers: [{name: app, "+container+"}]}"), &in); err != nil {
		t.Fatal(err)
	}
	if in.Name, in.Namespace, in.UID = "pod", "ns", "uid"; script != "" {
		in.Annotations = map[string]string{behavior.Prefix + "readiness-probe": script}
	}
	pod, began := &fakeruntime.Pod{}, now.Add(-time.Second)
	pod.Init(&fakeruntime.Runtime{
		Shared: &fakeruntime.Shared{Profile: new(profile.Lean())}, Addresses: ipam.NewPool(netip.MustParsePrefix("127.0.0.1/32")),
	}, new(podspec.Converter).Convert(&in))
	if err := pod.RunSandbox(began); err != nil {
		t.Fatal(err)
	}
	c, _ := pod.Start(began, &pod.Template.Containers[0])
	pod.Advance(now)
	return pod, c
}

func await(t *testing.T, pod *fakeruntime.Pod, attempt prober.Attempt) (prober.Outcome, time.Duration) {
	t.Helper()
	for at := now; at != simtime.Never; at = min(attempt.Deadline(), pod.Deadline()) {
		pod.Advance(at)
		if outcome, done := attempt.Poll(at); done {
			return outcome, at.Sub(now)
		}
	}
	t.Fatal("the attempt never ends")
	return prober.Outcome{}, 0
}

func TestProbes(t *testing.T) {
	const refused = "dial tcp 127.0.0.1:81: connect: connection refused"
	for _, c := range []struct{ container, script, probe, want string }{
		{idle, "", `exec: {command: [echo, $(A)]}`, "0s success: a\n"},
		{idle, "", `exec: {command: [sh, -c, "echo no; exit 3"]}`, "0s failure: no\n"},
		{idle, "", `exec: {command: [sleep, "1"]}`, "1s success: "},
		{idle, "", `exec: {command: [sleep, "5"]}`, `2s failure: command timed out: "sleep 5" timed out after 2s`},
		{idle, "", `exec: {command: [absent]}`, `0s unknown: rpc error: code = Unknown desc = failed to exec in container: failed to start exec "ID": ` +
			`OCI runtime exec failed: exec failed: unable to start container process: exec: "absent": executable file not found in $PATH`},
		{`image: busybox, command: ["true"]`, "pass", `exec: {command: ["true"]}`,
			"0s unknown: rpc error: code = Unknown desc = failed to exec in container: container is in CONTAINER_EXITED state"},
		{idle, "fail", `exec: {command: ["true"]}`, "0s failure: "},
		{unknown, "", `exec: {command: [/check]}`, "0s success: "},

		{netexec, "", `httpGet: {port: web, path: "/echo?msg=hi"}`, "0s success: hi"},
		{netexec, "", `httpGet: {port: web, path: "/echo?code=400"}`, "0s failure: HTTP probe failed with statuscode: 400"},
		{netexec, "", `httpGet: {port: web, path: "/redirect?location=/hostname"}`, "0s success: pod"},
		{netexec, "", `httpGet: {port: web, path: "/redirect?location=http://127.0.0.2/"}`,
			"0s warning: Probe terminated redirects, Response body: <a href=\"http://127.0.0.2/\">Found</a>.\n\n"},
		{netexec, "", `httpGet: {port: web, path: "/exit?wait=9s"}`,
			`2s failure: Get "http://127.0.0.1:8080/exit?wait=9s": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`},
		{netexec, "", `httpGet: {port: web, scheme: HTTPS}`, `0s failure: Get "https://127.0.0.1:8080": http: server gave HTTP response to HTTPS client`},
		{netexec, "", `httpGet: {port: 81}`, `0s failure: Get "http://127.0.0.1:81": ` + refused},
		{netexec, "", `httpGet: {port: absent}`, `0s unknown: port "absent" not found`},
		{netexec, "fail", `httpGet: {port: web}`, "0s failure: HTTP probe failed with statuscode: 503"},
		{idle, "pass", `httpGet: {port: 81}`, "0s success: "},
		{idle, "", `httpGet: {host: 127.0.0.2, port: 81}`, "0s success: "},

		{netexec, "", `tcpSocket: {port: web}`, "0s success: "},
		{netexec, "", `tcpSocket: {port: 81}`, "0s failure: " + refused},
		{unknown, "", `tcpSocket: {port: 81}`, "0s success: "},
		{unknown, "fail", `tcpSocket: {port: 81}`, "0s failure: " + refused},

		{grpc, "", `grpc: {port: 5000}`, "0s success: service healthy"},
		{grpc, "", `grpc: {port: 5000, service: other}`, "0s failure: error: health rpc probe failed: rpc error: code = NotFound desc = unknown service"},
		{grpc, "", `grpc: {port: 81}`, `2s failure: timeout: failed to connect service "127.0.0.1:81" within 2s: context deadline exceeded`},
		{grpc, "fail", `grpc: {port: 5000}`, `0s failure: service unhealthy (responded with "NOT_SERVING")`},
	} {
		pod, container := run(t, c.container+", env: [{name: A, value: a}], readinessProbe: {timeoutSeconds: 2, "+c.probe+"}", c.script)
		outcome, took := await(t, pod, prober.Probe(now, pod, container, behavior.Readiness))
		got := fmt.Sprintf("%v %s: %s", took, outcome.Result, outcome.Output)
		if outcome.Err != nil {
			got += regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllString(outcome.Err.Error(), "ID")
		}
		if got != c.want {
			t.Errorf("%s in %s:\n got %q\nwant %q", c.probe, c.container, got, c.want)
		}
	}
}

// Until is what lets a worker skip ticks, so it must never be too late.
func TestUntil(t *testing.T) {
	for _, c := range []struct {
		container, script, probe string
		want                     simtime.Time
	}{
		{idle, "", `exec: {command: ["true"]}`, simtime.Never},
		{idle, "", `exec: {command: [date]}`, now},
		{idle, "", `exec: {command: [sh, -c, "echo >> /count"]}`, now},
		{idle, "pass 5s, fail", `exec: {command: ["true"]}`, now.Add(4 * time.Second)},
		{unknown, "", `httpGet: {port: 80}`, simtime.Never},
		{unknown, "pass 5s, fail", `tcpSocket: {port: 80}`, now.Add(4 * time.Second)},
		{unknown, "flaky 1%", `grpc: {port: 80}`, now},
		{`image: agnhost, args: [liveness]`, "", `httpGet: {port: 8080, path: "/redirect?loc=/healthz"}`, now.Add(9 * time.Second)},
	} {
		pod, container := run(t, c.container+", readinessProbe: {"+c.probe+"}", c.script)
		if got, _ := await(t, pod, prober.Probe(now, pod, container, behavior.Readiness)); max(got.Until, now) != c.want {
			t.Errorf("%s, %q: until %v, want %v", c.probe, c.script, got.Until.Sub(now), c.want.Sub(now))
		}
	}
}

func TestHooks(t *testing.T) {
	const where = ` for Container "app" in Pod "pod_ns(uid)" failed - error: `
	for _, c := range []struct{ container, hook, want string }{
		{idle, `exec: {command: [sleep, "90"]}`, "1m30s "},
		{idle, `exec: {command: [sh, -c, "echo no; exit 3"]}`,
			`0s Exec lifecycle hook ([sh -c echo no; exit 3])` + where + `command 'sh -c echo no; exit 3' exited with 3: , message: "no\n"`},
		{idle, `exec: {command: [cat, /no]}`, `0s Exec lifecycle hook ([cat /no])` + where +
			"command 'cat /no' exited with 1: cat: can't open '/no': No such file or directory\n" +
			`, message: "cat: can't open '/no': No such file or directory\n"`},
		{idle, `sleep: {seconds: 7}`, "7s "},
		{netexec, `httpGet: {port: web, path: "/echo?code=500"}`, "0s "},
		{netexec, `httpGet: {port: web, scheme: HTTPS}`, "0s request to HTTPS lifecycle hook 127.0.0.1:8080 got HTTP response, retry with HTTP succeeded"},
		{netexec, `httpGet: {port: 81, path: /x}`,
			`0s HTTP lifecycle hook (/x)` + where + `Get "http://127.0.0.1:81/x": dial tcp 127.0.0.1:81: connect: connection refused`},
		{netexec, `tcpSocket: {port: web}`, "0s Cannot run handler: invalid handler"},
	} {
		pod, container := run(t, c.container+", lifecycle: {postStart: {"+c.hook+"}}", "")
		hook := container.Spec.PostStart
		outcome, took := await(t, pod, prober.Hook(now, pod, container, hook))
		if outcome.Err != nil {
			outcome.Output, _, _ = strings.Cut(prober.HookFailure(pod.Spec, container.Spec, hook, outcome), ": &LifecycleHandler{")
		}
		if got := fmt.Sprint(took, " ", outcome.Output); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.hook, got, c.want)
		}
	}
}

func TestNothingIsDialled(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port, first := listener.Addr().(*net.TCPAddr).Port, make(chan string, 1)
	go func() {
		defer close(first)
		if conn, err := listener.Accept(); err == nil {
			first <- conn.RemoteAddr().String()
			_ = errors.Join(conn.Close(), listener.Close())
		}
	}()
	for _, container := range []string{unknown, netexec} {
		for _, action := range []string{"httpGet: {port: %d}", "httpGet: {port: %d, host: localhost}", "tcpSocket: {port: %d}", "grpc: {port: %d}"} {
			pod, c := run(t, fmt.Sprintf("%s, readinessProbe: {"+action+"}, lifecycle: {preStop: {httpGet: {port: %[2]d}}}", container, port), "")
			await(t, pod, prober.Probe(now, pod, c, behavior.Readiness))
			await(t, pod, prober.Hook(now, pod, c, c.Spec.PreStop))
		}
	}
	// Connections are accepted in order, so this one must be the first.
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatalf("the listener has had its connection: %v", err)
	}
	if from := <-first; from != conn.LocalAddr().String() {
		t.Errorf("a connection came from %s", from)
	}
	_ = conn.Close()
}
