package disturb

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// podStage is how far a pod has got on its way out.
type podStage uint8

const (
	podLive podStage = iota
	podDeleted
	podEnded
	podGone
)

// pod is what the watch has shown of one, and when.
type pod struct {
	name, node string
	phase      v1.PodPhase
	// terminating is true once it has been deleted.
	terminating bool
	stage       podStage
	ready       bool
	// trouble is why it does not run, if its status says.
	trouble string
	// tolerates is for how long it may stay on an unreachable node, or negative for ever.
	tolerates time.Duration

	created, bound, initBegan, initEnded, started, firstReady time.Time
	// pulling is the time that its regular containers waited for images.
	pulling time.Duration
}

func stageOf(p *v1.Pod, gone bool) podStage {
	switch {
	case gone:
		return podGone
	case podspec.Terminal(p.Status.Phase):
		return podEnded
	case p.DeletionTimestamp != nil:
		return podDeleted
	default:
		return podLive
	}
}

func (p *pod) update(now time.Time, in *v1.Pod, gone bool) {
	p.stage = stageOf(in, gone)
	p.phase = in.Status.Phase
	p.terminating = gone || in.DeletionTimestamp != nil
	p.node = in.Spec.NodeName
	if p.node != "" {
		once(&p.bound, now)
	}
	p.ready, p.trouble = false, in.Status.Message
	for _, c := range in.Status.Conditions {
		switch holds := c.Status == v1.ConditionTrue; {
		case c.Type == v1.PodScheduled && !holds:
			p.trouble = c.Message
		case c.Type == v1.PodReady && holds:
			p.ready = true
			once(&p.firstReady, now)
		case c.Type == v1.PodReadyToStartContainers && holds && len(in.Status.InitContainerStatuses) > 0:
			once(&p.initBegan, now)
		}
	}
	running := 0
	for _, c := range in.Status.ContainerStatuses {
		if w := c.State.Waiting; w == nil || c.RestartCount > 0 {
			running++
		}
	}
	for _, c := range slices.Concat(in.Status.InitContainerStatuses, in.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && w.Message != "" {
			p.trouble = cmp.Or(p.trouble, fmt.Sprintf("container %s is in %s", c.Name, w.Reason))
		}
	}
	if !p.initBegan.IsZero() && slices.ContainsFunc(in.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodInitialized && c.Status == v1.ConditionTrue
	}) {
		once(&p.initEnded, now)
	}
	if running > 0 && running == len(in.Status.ContainerStatuses) {
		once(&p.started, now)
	}
}

var pullTime = regexp.MustCompile(`\((\S+) including waiting\)`)

// pulled takes a Pulled event. The pulls of init containers are part of their time.
func (p *pod) pulled(e *v1.Event) {
	if match := pullTime.FindStringSubmatch(e.Message); match != nil && !strings.HasPrefix(e.InvolvedObject.FieldPath, "spec.initContainers") {
		took, _ := time.ParseDuration(match[1]) // Another kubelet's wording leaves nothing out.
		p.pulling += took
	}
}

// startup is the time until all containers have started. Like Kubernetes' own objective, it leaves out pulls and init containers.
func (p *pod) startup(from, now time.Time, allowance time.Duration) Sample {
	if !p.initBegan.IsZero() {
		allowance += between(p.initBegan, p.initEnded, now, 0).Duration
	}
	return between(from, p.started, now, allowance+p.pulling)
}

// toleration returns for how long a pod may stay on an unreachable node, or a negative time for ever.
func toleration(p *v1.Pod) time.Duration {
	for _, t := range p.Spec.Tolerations {
		if (t.Key == "" || t.Key == v1.TaintNodeUnreachable) && (t.Effect == "" || t.Effect == v1.TaintEffectNoExecute) {
			const year = 365 * 24 * 3600
			if t.TolerationSeconds == nil || *t.TolerationSeconds > year {
				return -1
			}
			return time.Duration(max(0, *t.TolerationSeconds)) * time.Second
		}
	}
	return 0
}
