package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

const (
	readCgroupV2 = `cd /sys/fs/cgroup; echo $(cat memory.max cpu.max cpu.weight)`
	readCgroupV1 = `cd /sys/fs/cgroup; echo $(cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us cpu,cpuacct/cpu.cfs_period_us cpu/cpu.shares)`
	readOOMScore = `cat /proc/1/oom_score_adj`
)

func TestCgroupFilesShowAContainersResources(t *testing.T) {
	for name, c := range map[string]struct{ spec, v2, v1 string }{
		"none":      {stubborn, "max max 100000 1", "9223372036854771712 -1 100000 2"},
		"both":      {asking(`requests: {cpu: 1}, limits: {cpu: 1500m, memory: 64Mi}`), "67108864 150000 100000 100", "67108864 150000 100000 1024"},
		"rounded":   {asking(`requests: {cpu: 1m}, limits: {cpu: 1m, memory: 100M}`), "99999744 1000 100000 1", "99999744 1000 100000 2"},
		"inherited": {`resources: {limits: {cpu: 1, memory: 1Gi}}, ` + stubborn, "1073741824 100000 100000 100", "1073741824 100000 100000 1024"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.startServer("p", c.spec)
			s.Expect(s.output("p", readCgroupV2)).To(Equal(c.v2 + "\n"))
			s.Expect(s.output("p", readCgroupV1)).To(Equal(c.v1 + "\n"))
		})
	}
}

func TestAResizeShowsInTheCgroupAndNotInTheOOMScore(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `containers: [{name: app, image: busybox, command: [sleep, 1d], resources: {requests: {memory: 8Gi}, limits: {memory: 8Gi}},
		readinessProbe: {exec: {command: [grep, -q, "17179869184", /sys/fs/cgroup/memory.max]}, periodSeconds: 1},
		livenessProbe: {exec: {command: [test, "!", -f, /tmp/die]}, periodSeconds: 1, terminationGracePeriodSeconds: 1}}]`)
	resize := func(memory string) {
		s.patch("p", `{"spec":{"containers":[{"name":"app","resources":{"requests":{"memory":"`+memory+`"},"limits":{"memory":"`+memory+`"}}}]}}`)
		s.Run(20 * time.Second)
	}
	score := func(request int64) string {
		return fmt.Sprintln(1000 - 1000*request/s.Node(node).Status.Capacity.Memory().Value())
	}
	s.Expect(s.ready("p")).To(BeFalse())
	resize("16Gi")
	s.Expect(s.ready("p")).To(BeTrue())
	s.Expect(s.output("p", readOOMScore)).To(Equal(score(8 << 30)))
	resize("32Gi")
	s.Expect(s.ready("p")).To(BeFalse(), "a probe that had settled runs again")

	s.execute("p", "touch /tmp/die")
	s.Run(time.Minute)
	s.Expect(s.output("p", readOOMScore)).To(Equal(score(32 << 30)))

	s.KillProcess()
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.output("p", readCgroupV2)).To(HavePrefix("34359738368 "))
	s.Expect(s.output("p", readOOMScore)).To(BeEmpty(), "what it started with is lost")
}

func TestProcShowsWhatTheSpecDecides(t *testing.T) {
	s := newStory(t, profile.Faithful())
	secured := func(context string) string {
		return `securityContext: {seccompProfile: {type: RuntimeDefault}}, ` + strings.Replace(stubborn, "}]", ", securityContext: {"+context+"}}]", 1)
	}
	const read = `grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status; ` + readOOMScore
	for name, c := range map[string]struct{ spec, want string }{
		"plain":      {stubborn, "NoNewPrivs:\t0\nSeccomp:\t0\n1000\n"},
		"guaranteed": {asking(`requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}`), "NoNewPrivs:\t0\nSeccomp:\t0\n-997\n"},
		"burstable":  {asking(`requests: {cpu: 1}`), "NoNewPrivs:\t0\nSeccomp:\t0\n999\n"},
		"restricted": {secured(`allowPrivilegeEscalation: false`), "NoNewPrivs:\t1\nSeccomp:\t2\n1000\n"},
		"unconfined": {secured(`seccompProfile: {type: Unconfined}`), "NoNewPrivs:\t0\nSeccomp:\t0\n1000\n"},
		"shared":     {`shareProcessNamespace: true, ` + stubborn, "NoNewPrivs:\t0\nSeccomp:\t0\n"},
	} {
		s.startServer(name, c.spec)
		s.Expect(s.output(name, read)).To(Equal(c.want), name)
	}
	s.Expect(s.output("plain", `grep -q VmRSS /proc/self/status && cat /sys/fs/cgroup/memory.current && echo unknown`)).To(Equal("unknown\n"))
}
