package randomscenario

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// box is a container that runs on. It serves /tmp over HTTP, so that a probe of any kind can look for a file there, and
// counts its instances in the volume at /d.
type box struct {
	*v1.Container
	sidecar bool
	port    int
	// warmUp is how long its probes take to pass.
	warmUp int
	// scripts are what its first instances do before they idle.
	scripts []string
	// struck is set once it has had an incident.
	struck bool
}

func (t *story) last() *box { return t.boxes[len(t.boxes)-1] }

// warmUp returns how long the slowest container's probes take to pass.
func (t *story) warmUp() (longest int) {
	for _, b := range t.boxes {
		longest = max(longest, b.warmUp)
	}
	return longest
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func (t *story) addContainers() {
	for i := range 3 {
		name := fmt.Sprint("init", i)
		if t.has(name, 25) {
			t.addInit(name)
		}
		name = fmt.Sprint("side", i)
		if t.has(name, 25) {
			t.inits = append(t.inits, t.addBox(name, true))
		}
	}
	t.apps = append(t.apps, t.addBox("app0", false))
	for _, name := range []string{"app1", "app2"} {
		if t.has(name, 35) {
			t.apps = append(t.apps, t.addBox(name, false))
		}
	}
	if t.has("post-start", 15) {
		last := t.last()
		if last.Lifecycle == nil {
			last.Lifecycle = &v1.Lifecycle{}
		}
		last.Lifecycle.PostStart = &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"sleep", "3"}}}
		t.lag = 3
	}
}

func (t *story) newContainer(name string) *v1.Container {
	c := &v1.Container{Name: name, Image: scenario.Image("busybox"), VolumeMounts: []v1.VolumeMount{{Name: "d", MountPath: "/d"}}}
	if t.has(name+" log as message", 10) {
		c.TerminationMessagePolicy = v1.TerminationMessageFallbackToLogsOnError
	}
	return c
}

func (t *story) addInit(name string) {
	c := t.newContainer(name)
	t.inits = append(t.inits, c)
	if t.Spec.RestartPolicy != v1.RestartPolicyNever && t.has(name+" fails", 30) {
		c.Command = shell("sleep 3; [ -e /d/" + name + " ] && exit; touch /d/" + name + "; echo not yet; exit 1")
		t.say("init that fails once")
		t.setUp += 2 * gap
		return
	}
	c.Command = shell("sleep 3")
	t.say("init")
	t.setUp += gap
}

func (t *story) addBox(name string, sidecar bool) *v1.Container {
	b := &box{Container: t.newContainer(name), sidecar: sidecar, port: 8000 + len(t.boxes)}
	if sidecar {
		t.say("sidecar")
		b.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
	} else {
		t.say("app")
	}
	if !sidecar && t.has(name+" policy", 15) {
		b.RestartPolicy = new(randompod.Pick(t.source(name+" policy"),
			v1.ContainerRestartPolicyAlways, v1.ContainerRestartPolicyOnFailure, v1.ContainerRestartPolicyNever))
	}
	if t.has(name+" pre-stop", 25) {
		b.Lifecycle = &v1.Lifecycle{PreStop: new(randompod.Pick(t.source(name+" pre-stop"),
			v1.LifecycleHandler{Sleep: &v1.SleepAction{Seconds: int64(min(3, t.grace))}},
			v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"sleep", "3"}}},
			v1.LifecycleHandler{Exec: &v1.ExecAction{Command: []string{"false"}}},
			v1.LifecycleHandler{HTTPGet: b.get("live")}))}
	}
	// Containers turn ready one by one.
	delay := 3 + t.warmUp()
	if delay < 9 {
		b.StartupProbe = t.probe(b, "up", 20, delay)
		b.ReadinessProbe = t.probe(b, "ready", 40, delay)
	}
	b.LivenessProbe = t.probe(b, "live", 35, 3)
	if b.StartupProbe != nil || b.ReadinessProbe != nil {
		b.warmUp = delay + 2
	}
	if sidecar && b.StartupProbe != nil {
		t.setUp += b.warmUp
	}
	t.boxes = append(t.boxes, b)
	return b.Container
}

func (b *box) get(file string) *v1.HTTPGetAction {
	return &v1.HTTPGetAction{Path: "/" + file, Port: intstr.FromInt(b.port)}
}

// probe returns one that looks for a file in /tmp or for the server, or else nil.
func (t *story) probe(b *box, file string, percent, delay int) *v1.Probe {
	part := b.Name + " " + file + " probe"
	if !t.has(part, percent) {
		return nil
	}
	s := t.source(part)
	p := &v1.Probe{InitialDelaySeconds: int32(delay), PeriodSeconds: 2, TimeoutSeconds: 2, FailureThreshold: randompod.Pick[int32](s, 1, 2)}
	switch s.IntN(6) {
	case 0:
		p.Exec = &v1.ExecAction{Command: []string{"cat", "/tmp/" + file}}
	case 1:
		p.TCPSocket = &v1.TCPSocketAction{Port: intstr.FromInt(b.port)}
	default:
		p.HTTPGet = b.get(file)
	}
	return p
}

// addVolumes adds the volume that all containers share, and perhaps something that the pod has to wait for.
func (t *story) addVolumes() {
	t.Spec.Volumes = []v1.Volume{{Name: "d"}}
	shared := &t.Spec.Volumes[0]
	if t.has("claim", 25) {
		shared.PersistentVolumeClaim = &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		claim := scenario.Object{Claim: &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}
		if t.has("late claim", 20) {
			t.createLate("claim", claim)
			return
		}
		t.Objects = append(t.Objects, claim)
		t.say("claim")
	} else {
		shared.EmptyDir = &v1.EmptyDirVolumeSource{}
	}
	if !t.has("late ConfigMap", 15) {
		return
	}
	last := t.last()
	late := v1.LocalObjectReference{Name: "late"}
	if t.source("late ConfigMap").OneIn(2) {
		last.EnvFrom = []v1.EnvFromSource{{ConfigMapRef: &v1.ConfigMapEnvSource{LocalObjectReference: late}}}
	} else {
		t.Spec.Volumes = append(t.Spec.Volumes, v1.Volume{Name: "late", VolumeSource: v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: late}}})
		last.VolumeMounts = append(last.VolumeMounts, v1.VolumeMount{Name: "late", MountPath: "/late"})
	}
	t.createLate("ConfigMap", scenario.Object{ConfigMap: &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: late.Name}}})
}

func (t *story) createLate(what string, object scenario.Object) {
	t.sleep(6)
	t.Steps = append(t.Steps, scenario.Step{Create: &object})
	t.say("late %s", what)
}

// stickInInit may keep the first plain init container from ending, and reports whether it did.
func (t *story) stickInInit() bool {
	i := slices.IndexFunc(t.inits, func(c *v1.Container) bool { return c.RestartPolicy == nil })
	if i < 0 || !t.has("stuck", 15) {
		return false
	}
	c := t.inits[i]
	c.Command = shell(t.trap(c.Name) + "sleep 600 & wait")
	t.await(c.Name)
	t.now += t.warmUp()
	t.say("stuck in init")
	return true
}

// trap returns the start of a script, which says what becomes of SIGTERM.
func (t *story) trap(container string) string {
	if !t.has(container+" trap", 80) {
		return ""
	}
	return "trap '" + randompod.Pick(t.source(container+" trap"), "exit 0", "exit 143", "sleep 3; exit 0", "sleep 3; exit 1") + "' TERM; "
}

// finishContainers gives the boxes their commands, and puts all containers into the spec.
func (t *story) finishContainers() {
	for _, b := range t.boxes {
		var script strings.Builder
		script.WriteString(t.trap(b.Name))
		if b.StartupProbe != nil || b.ReadinessProbe != nil || b.LivenessProbe != nil || b.Lifecycle != nil {
			fmt.Fprintf(&script, "touch /tmp/up /tmp/ready /tmp/live; httpd -p %d -h /tmp; ", b.port)
		}
		fmt.Fprintf(&script, "echo >> /d/%s; ", b.Name)
		for i, action := range b.scripts {
			fmt.Fprintf(&script, "if [ `wc -l < /d/%s` = %d ]; then %s; fi; ", b.Name, i+1, action)
		}
		b.Command = shell(script.String() + "sleep 600 & wait $!")
	}
	for _, c := range t.inits {
		t.Spec.InitContainers = append(t.Spec.InitContainers, t.sized(*c))
	}
	for _, c := range t.apps {
		t.Spec.Containers = append(t.Spec.Containers, t.sized(*c))
	}
}

// sized gives resources to all containers or to none, since a pod that is partly limited reads differently on cgroup v1.
func (t *story) sized(c v1.Container) v1.Container {
	if t.limited {
		c.Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("10m"), v1.ResourceMemory: resource.MustParse("16Mi")}
		c.Resources.Limits = v1.ResourceList{v1.ResourceMemory: resource.MustParse("64Mi")}
	}
	return c
}
