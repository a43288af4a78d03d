package kubelet_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

const netexec = `containers: [{name: app, image: agnhost, args: [netexec]}]`

// startServer returns the address of a new pod.
func (s *story) startServer(name, spec string) string {
	s.start(name, spec)
	s.Expect(s.RunUntil(time.Minute, func() bool { return s.ready(name) })).To(BeTrue())
	return s.pod(name).Status.PodIP
}

var requestLine = regexp.MustCompile(`(?m)GET .*$`)

func (s *story) requestsTo(name string) []string {
	return requestLine.FindAllString(s.logs(name, "app", false), -1)
}

// output runs a script in a pod, and returns what it printed within ten seconds. What is unknown prints as nothing.
func (s *story) output(name, script string) string {
	session := s.execute(name, script)
	s.Run(10 * time.Second)
	stdout, stderr := session.Read()
	return string(stdout) + strings.TrimSuffix(string(stderr), "(kubeletsim does not simulate this)\n")
}

func TestHooksReachAServerInAnotherPod(t *testing.T) {
	s := newStory(t, profile.Faithful())
	server := s.startServer("server", netexec)
	s.start("client", fmt.Sprintf(`initContainers: [{name: relay, image: agnhost, args: [netexec], restartPolicy: Always}],
		containers: [
		{name: a, image: agnhost, lifecycle: {postStart: {exec: {command: [curl, "http://%[1]s:8080/echo?msg=exec"]}}}},
		{name: b, image: agnhost, lifecycle: {postStart: {httpGet: {host: %[1]s, port: 8080, path: /hostname}}}},
		{name: c, image: agnhost, lifecycle: {preStop: {httpGet: {port: 8080, path: "/dial?host=%[1]s&port=8080&request=echo%%3Fmsg%%3Dbye"}}}}]`, server))
	s.Run(10 * time.Second)
	s.Expect(s.requestsTo("server")).To(HaveExactElements("GET /echo?msg=exec&code=", "GET /hostname"))

	s.DeletePod(s.pod("client"), nil)
	s.Run(time.Minute)
	s.Expect(s.requestsTo("server")).To(HaveExactElements("GET /echo?msg=exec&code=", "GET /hostname", "GET /echo?msg=bye&code="))
}

func TestProbesFollowAServerInAnotherPod(t *testing.T) {
	s := newStory(t, profile.Faithful())
	server := s.startServer("server", `containers: [{name: app, image: busybox, command: [sh, -c, "touch /tmp/ok; httpd -f -h /tmp"],
		readinessProbe: {tcpSocket: {port: 80}}}]`)
	const probed = `containers: [{name: app, image: busybox, command: [sleep, 1d], readinessProbe: {%s, periodSeconds: 1}}]`
	s.start("http", fmt.Sprintf(probed, `httpGet: {host: `+server+`, port: 80, path: /ok}`))
	s.start("exec", fmt.Sprintf(probed, `exec: {command: [wget, -qO-, "`+server+`/ok"]}`))
	expectReady := func(want bool) {
		s.Run(20 * time.Second)
		s.Expect([]bool{s.ready("http"), s.ready("exec")}).To(HaveEach(want))
	}
	expectReady(true)
	s.execute("server", "rm /tmp/ok")
	expectReady(false)
	s.execute("server", "touch /tmp/ok")
	expectReady(true)
	s.strike("server", asks(fault.Hang, "", 0))
	expectReady(false)

	// The address is then nobody's that we know.
	s.DeletePod(s.pod("server"), new(int64(1)))
	expectReady(true)
}

func TestWhatAPodGetsFromAnother(t *testing.T) {
	s := newStory(t, profile.Faithful())
	server := s.startServer("server", netexec)
	client := s.startServer("client", netexec)
	get := func(address, path string) string {
		return s.output("client", fmt.Sprintf("wget -qO- 'http://%s%s'; echo \" $?\"", address, path))
	}
	s.Expect(get(server+":8080", "/hostname")).To(Equal("server 0\n"))
	s.Expect(get(server+":8080", "/echo?code=500")).To(HavePrefix(" 1\nwget: server returned error"))
	s.Expect(get(server+":81", "/")).To(Equal(" 0\n"), "a port that no known server holds is unknown")
	s.Expect(get(server+":8080", "/dial?host="+client+"&port=8080&request=hostname&tries=2")).To(Equal(`{"responses":["client","client"]} 0` + "\n"))
	s.Expect(get(server+":8080", "/dial?host=localhost&port=1&request=x")).To(ContainSubstring("connection refused"))
	s.Expect(get(server+":8080", "/dial?host=localhost&port=8080&request=x&tries=999999999")).To(Equal(" 0\n"), "too much work is unknown")

	before := len(s.requestsTo("client"))
	s.Expect(get(server+":8080", "/dial?host="+client+"&port=8080&request=dial%3Fhost%3D"+client+"%26port%3D8080%26request%3Dx")).To(HaveSuffix(" 0\n"))
	s.Expect(s.requestsTo("client")).To(HaveLen(before+1), "a request is passed on once")

	get(server+":8080", "/exit?code=7")
	s.Expect(s.course("server", "app")).To(HavePrefix("1 Error:7"))
}

func TestAReplaySendsNoRequestAgain(t *testing.T) {
	s := newStory(t, profile.Faithful())
	server := s.startServer("a-server", netexec)
	s.start("client", `containers: [{name: app, image: busybox, command: [sh, -c,
		"wget -qO- `+server+`:8080/echo?msg=early; sleep 100; wget -qO- `+server+`:8080/echo?msg=late; sleep 1d"]}]`)
	s.Run(20 * time.Second)
	s.Expect(s.requestsTo("a-server")).To(HaveExactElements("GET /echo?msg=early&code="))
	s.KillProcess()
	s.StartProcess()
	s.Run(2 * time.Minute)
	s.Expect(s.requestsTo("a-server")).To(HaveExactElements("GET /echo?msg=late&code="))
	s.Expect(s.pod("client").Status.Phase).To(Equal(v1.PodRunning))
}
