package randomscenario

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// script has the box's first instance do something now, and gives the pod time to settle.
func (t *story) script(b *box, about, action string, settle int) {
	b.scripts = append(b.scripts, fmt.Sprintf("until [ -e /d/%s ]; do sleep 1; done; sleep %d & wait $!; %s", t.last().Name, t.now+t.lag, action))
	t.say("%s %s", b.Name, about)
	t.now += settle + gap
}

func (b *box) patch(subresource, fields string) scenario.Step {
	list := "containers"
	if b.sidecar {
		list = "initContainers"
	}
	return patch(subresource, `{"spec":{%q:[{"name":%q,%s}]}}`, list, b.Name, fields)
}

func (b *box) newImage() scenario.Step {
	return b.patch("", fmt.Sprintf(`"image":%q`, scenario.Image("agnhost")))
}

// replacement returns how long it may take to stop the box and have another instance ready.
func (t *story) replacement(b *box) int { return t.grace + 2 + b.warmUp + t.lag }

// secondStart returns how long it may take to start all containers again.
func (t *story) secondStart() int { return 2*len(t.boxes) + t.setUp + t.lag + t.warmUp() }

// incident has one thing happen to a box. Only the last incident may leave the pod unsettled, or start it anew.
func (t *story) incident(b *box, last bool) {
	b.struck = true
	s := t.source(b.Name + " incident")
	code := randompod.Pick(s, 0, 1, 2, 42, 137, 255)
	exit := fmt.Sprintf("%sexit %d", randompod.Pick(s, "", "echo bye; ", "echo bye > /dev/termination-log; "), code)
	switch t.pickIncident(s, b, last) {
	case "exit":
		t.script(b, fmt.Sprint("exits ", code), exit, b.warmUp+t.lag)
	case "crash twice":
		// The pod's end then comes during the back-off.
		t.script(b, fmt.Sprintf("exits %d twice", code), exit, b.warmUp+t.lag+gap)
		b.scripts = append(b.scripts, fmt.Sprintf("sleep %d & wait $!; %s", b.warmUp+t.lag+gap, exit))
	case "restart rule":
		b.addRule(s, v1.ContainerRestartRuleActionRestart)
		t.script(b, "exits 42 under a Restart rule", "exit 42", b.warmUp+t.lag)
	case "restart-all rule":
		b.addRule(s, v1.ContainerRestartRuleActionRestartAllContainers)
		t.script(b, "exits 42 under a RestartAllContainers rule", "exit 42", t.secondStart())
	case "unready":
		t.script(b, "is unready for a while", "rm /tmp/ready; sleep 8 & wait $!; touch /tmp/ready", 10)
	case "dead":
		t.script(b, "fails liveness", "rm /tmp/live", 4+t.replacement(b))
	case "image":
		t.step(b.Name+" gets a new image", b.newImage(), t.replacement(b))
	case "resize":
		t.resize(s, b)
	case "ephemeral":
		script := randompod.Pick(s, fmt.Sprint("sleep 3; exit ", code), "sleep 600")
		t.step("ephemeral container", patch("ephemeralcontainers", `{"spec":{"ephemeralContainers":[{"name":%q,"image":%q,"command":["sh","-c",%q]}]}}`,
			"debug-"+b.Name, scenario.Image("busybox"), script), gap)
	case "label":
		t.step("new label", patch("", `{"metadata":{"labels":{%q:"seen"}}}`, b.Name), 0)
	}
}

// pickIncident draws from all kinds until one fits, so that it stays the same when other parts are left out.
func (t *story) pickIncident(s randompod.Source, b *box, last bool) string {
	looksForFile := func(p *v1.Probe) bool { return p != nil && p.TCPSocket == nil }
	unfit := map[string]bool{
		"crash twice": !last, "restart-all rule": !last, "restart rule": b.sidecar, "resize": !t.limited,
		"unready": !looksForFile(b.ReadinessProbe), "dead": !looksForFile(b.LivenessProbe),
	}
	for {
		kind := randompod.Pick(s, "exit", "exit", "crash twice", "restart rule", "restart-all rule", "restart-all rule", "image", "resize", "resize",
			"ephemeral", "label", "unready", "unready", "unready", "dead", "dead", "dead", "dead")
		if !unfit[kind] {
			return kind
		}
	}
}

func (b *box) addRule(s randompod.Source, action v1.ContainerRestartRuleAction) {
	operator := randompod.Pick(s, v1.ContainerRestartRuleOnExitCodesOpIn, v1.ContainerRestartRuleOnExitCodesOpIn, v1.ContainerRestartRuleOnExitCodesOpNotIn)
	b.RestartPolicy = cmp.Or(b.RestartPolicy, new(v1.ContainerRestartPolicyNever))
	b.RestartPolicyRules = []v1.ContainerRestartRule{{Action: action, ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: operator, Values: []int32{42}}}}
}

func (t *story) resize(s randompod.Source, b *box) {
	size := fmt.Sprintf(`"resources":{"requests":{"cpu":%q,"memory":"24Mi"},"limits":{"memory":%q}}`,
		randompod.Pick(s, "10m", "20m"), randompod.Pick(s, "48Mi", "96Mi"))
	settle := 0
	if t.Spec.RestartPolicy != v1.RestartPolicyNever && s.OneIn(2) {
		b.ResizePolicy = []v1.ContainerResizePolicy{{ResourceName: v1.ResourceMemory, RestartPolicy: v1.RestartContainer}}
		settle = t.replacement(b)
	}
	t.step(b.Name+" is resized", b.patch("resize", size), settle)
}

// disrupt reboots the node, or stops its kubelet for a while. It reports whether the pod was deleted meanwhile.
func (t *story) disrupt(stuck bool) (deleted bool) {
	// comeback is how long a kubelet takes to start, and to make its first pass over the statuses.
	const comeback = 12
	s := t.source("node")
	if s.OneIn(3) {
		t.step("reboot", scenario.Step{Node: scenario.Reboot}, comeback+t.secondStart())
		return false
	}
	t.step("kubelet stops", scenario.Step{Node: scenario.Stop}, -gap/2)
	b := randompod.Pick(s, t.boxes...)
	meanwhile := randompod.Pick(s, "delete", "exit", "exit", "image", "resize")
	settle := 0
	switch {
	case !t.has("while down", 80):
	case meanwhile == "delete":
		t.step("delete", scenario.Step{Delete: &metav1.DeleteOptions{}}, -gap/2)
		deleted = true
	case stuck || b.struck:
	case meanwhile == "exit":
		code := randompod.Pick(s, 0, 1)
		t.script(b, fmt.Sprint("exits ", code), fmt.Sprint("exit ", code), 0)
	case meanwhile == "resize" && t.limited:
		t.resize(s, b)
		settle = t.replacement(b)
	default:
		t.step(b.Name+" gets a new image", b.newImage(), -gap/2)
		settle = t.replacement(b)
	}
	t.step("kubelet starts", scenario.Step{Node: scenario.Start}, max(comeback, settle+gap))
	return deleted
}
