package kubelet_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

func soonAfter(d time.Duration) OmegaMatcher {
	return BeNumerically("~", d+time.Second, 2*time.Second)
}

func TestARunningContainerFollowsItsProbeSettings(t *testing.T) {
	inEachProfile(t, func(s *story) {
		ready := func() bool { return s.ready("app") }
		unready := func() bool { return !s.ready("app") }
		s.start("app", `containers: [{name: app, image: example.com/app, `+readiness+`, `+liveness+`}]`)
		s.Run(time.Hour)
		s.annotate("app", "readiness-probe", "fail")
		s.Expect(s.takes(unready)).To(soonAfter(0))
		s.annotate("app", "readiness-probe", "")
		s.Expect(s.takes(ready)).To(soonAfter(0))
		s.Expect(s.pod("app").Annotations).To(BeEmpty(), "what takes no time needs no record")

		s.annotate("app", "readiness-probe", "fail 1m")
		s.Expect(s.takes(unready)).To(soonAfter(0))
		s.Run(20 * time.Second)
		s.annotate("app", "usage-cpu", "1")
		s.Run(10 * time.Second)
		s.StartProcess()
		s.Expect(s.takes(ready)).To(soonAfter(29*time.Second), "the timeline counts from its own change, also in the next process")

		s.annotate("app", "liveness-probe", "fail 8s", "stop-time", "forever")
		s.Expect(s.takes(func() bool { return s.course("app", "app") == "1 Error:137 runs" })).To(BeNumerically("~", 36*time.Second, 3*time.Second))
	})
}

func TestARunningContainerFollowsItsEndSettings(t *testing.T) {
	const never = -1
	job := func(command string) string {
		return `restartPolicy: Never, containers: [{name: app, image: busybox, command: [sh, -c, "` + command + `"]}]`
	}
	const server = `restartPolicy: Never, containers: [{name: app, image: example.com/app, ports: [{containerPort: 80}]}]`
	for name, c := range map[string]struct {
		spec          string
		before, after []string
		// ends is counted from the change, which comes when the container is about 62 s old.
		ends time.Duration
		as   string
	}{
		"a run time":             {server, nil, []string{"run-time", "1m", "exit-code", "3"}, time.Minute, "0 Error:3"},
		"a shorter one":          {server, []string{"run-time", "1h"}, []string{"run-time", "1m"}, time.Minute, "0 Completed:0"},
		"a longer one":           {server, []string{"run-time", "70s"}, []string{"run-time", "5m"}, 5 * time.Minute, "0 Completed:0"},
		"none any more":          {server, []string{"run-time", "70s"}, []string{"run-time", ""}, never, "0 runs"},
		"past the command":       {job("sleep 70; exit 1"), nil, []string{"run-time", "2m"}, 2 * time.Minute, "0 Completed:0"},
		"for ever":               {job("sleep 70"), nil, []string{"run-time", "forever"}, never, "0 runs"},
		"only a code":            {server, nil, []string{"oom-kill", "true"}, 10 * time.Second, "0 OOMKilled:137"},
		"a code for the command": {job("sleep 122"), nil, []string{"exit-code", "3"}, time.Minute, "0 Error:3"},
		"a code for the time":    {server, []string{"run-time", "122s"}, []string{"exit-code", "3"}, time.Minute, "0 Error:3"},
	} {
		for suffix, restarts := range map[string]bool{"": false, " and a restart": true} {
			t.Run(name+suffix, func(t *testing.T) {
				s := newStory(t, profile.Faithful())
				s.start("app", c.spec, c.before...)
				s.Run(time.Minute)
				s.annotate("app", c.after...)
				changed := s.Now()
				s.Run(3 * time.Second)
				if restarts {
					s.StartProcess()
				}
				ended := s.RunUntil(2*time.Hour, func() bool { return s.pod("app").Status.ContainerStatuses[0].State.Terminated != nil })
				s.Expect(s.course("app", "app")).To(Equal(c.as))
				if ended {
					s.Expect(s.Now().Sub(changed)).To(soonAfter(c.ends))
				}
			})
		}
	}
}

func TestARuleAppliesOnceItMatches(t *testing.T) {
	rules, err := behavior.Compile([]behavior.Rule{{Match: behavior.Match{Labels: "sick"}, Set: map[string]string{"readiness-probe": "fail"}}})
	group := simcluster.Group(1, profile.Faithful(), 0, func(warning string) { t.Error(warning) })
	s := &story{Cluster: simcluster.New(simcluster.Config{Group: group, Rules: rules}), Gomega: NewWithT(t)}
	s.Expect(err).NotTo(HaveOccurred())
	s.Run(time.Minute)
	s.start("app", probed)
	s.Expect(s.ready("app")).To(BeTrue())
	s.Expect(s.PatchPod(s.pod("app"), []byte(`{"metadata":{"labels":{"sick":"yes"}}}`))).To(Succeed())
	s.Expect(s.takes(func() bool { return !s.ready("app") })).To(soonAfter(0))
	s.Expect(s.pod("app").Status.Phase).To(Equal(v1.PodRunning))
}
