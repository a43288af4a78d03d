package randompod

import (
	"fmt"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// World is what a Plot acts on. Each plot has a namespace of its own.
type World interface {
	Create(pod *v1.Pod)
	Patch(namespace, patch string)
	SetObject(kind podspec.RefKind, namespace, name string, o *podspec.Object)
	// Exec runs a script in the container Main of the pod Main, as kubectl exec does.
	Exec(namespace, script string)
}

// Main is the name of the pod that a Plot is about, and of its first container.
const Main = "main"

// Plot is a healthy pod whose fate hangs on a number that is not in its spec, and what is done around it.
type Plot struct {
	Pod *v1.Pod
	// Story says where the number comes from and how it is used.
	Story string
	Steps []Step
	// Exact is set if the pod's run time can be known after a restart of the simulator.
	Exact bool

	number string
	// value is a shell word that gives the number.
	value string
	// fleeting is set if value holds only in the pod's first seconds.
	fleeting bool
}

// Step is something that is done at a time after the plot's beginning.
type Step struct {
	At time.Duration
	Do func(World)
}

// The times by which clients have written what a pod reads, and from which its inputs may be edited.
const (
	Written = 8 * time.Second
	edited  = 20 * time.Second
)

// Plot returns a plot for a namespace and a node.
func (s Source) Plot(namespace, node string) *Plot {
	p := &Plot{number: strconv.Itoa(30 + s.IntN(40)), Pod: &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Main},
		Spec: v1.PodSpec{
			NodeName: node, TerminationGracePeriodSeconds: new(int64(2)), RestartPolicy: v1.RestartPolicyNever,
			Containers: []v1.Container{{Name: Main, Image: Pick(s, "busybox:1.36", "busybox:1.36", "alpine:3")}},
		},
	}}
	if s.OneIn(2) {
		p.fromObject(s)
	} else {
		p.fromFile(s)
	}
	p.use(s)
	p.at(time.Second, func(w World) { w.Create(p.Pod) })
	return p
}

func (p *Plot) at(at time.Duration, do func(World)) { p.Steps = append(p.Steps, Step{at, do}) }

func (p *Plot) main() *v1.Container { return &p.Pod.Spec.Containers[0] }

func (p *Plot) mount(source v1.VolumeSource) {
	p.Pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}}
	p.main().VolumeMounts = []v1.VolumeMount{{Name: "data", MountPath: "/data"}}
}

// object makes a ConfigMap or a Secret with the number, and later edits or deletes it.
func (p *Plot) object(s Source, kind podspec.RefKind) {
	content := func(version uint64, value string) *podspec.Object {
		o := &podspec.Object{Data: map[string][]byte{"N": []byte(value)}}
		if kind == podspec.Secret {
			o.Version = version
		}
		return o
	}
	later := Pick(s, content(2, "5"), content(2, "99999"), content(2, "none"), podspec.MissingObject(kind, ConfigMap))
	p.at(0, func(w World) { w.SetObject(kind, p.Pod.Namespace, ConfigMap, content(1, p.number)) })
	p.at(edited, func(w World) { w.SetObject(kind, p.Pod.Namespace, ConfigMap, later) })
}

func (p *Plot) fromObject(s Source) {
	c, namespace, name := p.main(), p.Pod.Namespace, v1.LocalObjectReference{Name: ConfigMap}
	label := &v1.ObjectFieldSelector{FieldPath: "metadata.labels['n']"}
	p.value, p.Exact = "$N", true
	p.Story = Pick(s, "ConfigMap", "Secret", "argument", "label", "ConfigMap volume", "Secret volume", "subPath", "label volume", "Service", "token")
	switch p.Story {
	case "ConfigMap", "argument":
		p.object(s, podspec.ConfigMap)
		c.EnvFrom = []v1.EnvFromSource{{ConfigMapRef: &v1.ConfigMapEnvSource{LocalObjectReference: name}}}
		if p.Story == "argument" {
			p.value, p.fleeting = "$(N)", true // A probe is given no such value.
		}
	case "Secret":
		p.object(s, podspec.Secret)
		c.Env = []v1.EnvVar{{Name: "N", ValueFrom: &v1.EnvVarSource{SecretKeyRef: &v1.SecretKeySelector{LocalObjectReference: name, Key: "N"}}}}
	case "ConfigMap volume", "subPath":
		p.object(s, podspec.ConfigMap)
		p.mount(v1.VolumeSource{ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: name}})
		p.value, p.fleeting = "$(cat /data/N)", p.Story != "subPath"
		if p.Story == "subPath" {
			c.VolumeMounts[0].MountPath, c.VolumeMounts[0].SubPath = "/data/N", "N"
		}
	case "Secret volume":
		p.object(s, podspec.Secret)
		p.mount(v1.VolumeSource{Secret: &v1.SecretVolumeSource{SecretName: ConfigMap}})
		p.value, p.fleeting = "$(cat /data/N)", true
	case "label", "label volume":
		p.Pod.Labels = map[string]string{"n": p.number}
		p.at(edited, func(w World) { w.Patch(namespace, `{"metadata":{"labels":{"n":"5"}}}`) })
		if p.Story == "label" {
			c.Env = []v1.EnvVar{{Name: "N", ValueFrom: &v1.EnvVarSource{FieldRef: label}}}
			break
		}
		p.mount(v1.VolumeSource{DownwardAPI: &v1.DownwardAPIVolumeSource{Items: []v1.DownwardAPIVolumeFile{{Path: "N", FieldRef: label}}}})
		p.value, p.fleeting = "$(cat /data/N)", true
	case "Service":
		port, _ := strconv.Atoi(p.number) // It was made from a number.
		service := &v1.Service{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: v1.ServiceSpec{ClusterIP: "10.0.0.7", Ports: []v1.ServicePort{{Port: int32(port)}}}}
		p.at(0, func(w World) {
			w.SetObject(podspec.Services, namespace, podspec.APIService, podspec.ServicesObject([]*v1.Service{service}))
		})
		p.value = "$DB_SERVICE_PORT"
		if s.OneIn(2) {
			p.Exact = false
			p.at(edited, func(w World) {
				w.SetObject(podspec.Services, namespace, podspec.APIService, podspec.ServicesObject(nil))
			})
		}
	case "token":
		token := &podspec.Object{Data: map[string][]byte{podspec.TokenKey: []byte(p.number)}, Renewal: &podspec.Renewal{After: time.Hour}}
		p.at(0, func(w World) { w.SetObject(podspec.Token, namespace, "default", token) })
		p.value, p.Exact = "$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)", false
	}
}

func (p *Plot) fromFile(s Source) {
	spec, namespace := &p.Pod.Spec, p.Pod.Namespace
	p.Story = Pick(s, "hook", "probe", "client", "init container", "sibling", "other pod")
	file := "/data/n"
	switch {
	case p.Story == "other pod":
		p.mount(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/tmp/" + namespace}})
	case p.Story == "init container", p.Story == "sibling", s.OneIn(2):
		p.mount(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})
	default:
		file = "/tmp/n"
	}
	write := fmt.Sprintf("echo %s > %s", p.number, file)
	writer := v1.Container{Name: "writer", Image: "busybox:1.36", Command: shell(write), VolumeMounts: p.main().VolumeMounts}
	p.value = "$(cat " + file + ")"
	switch p.Story {
	case "hook":
		p.main().Lifecycle = &v1.Lifecycle{PostStart: &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: shell(write)}}}
		p.Exact = true
	case "probe":
		p.main().StartupProbe = execProbe(write, 0)
	case "client":
		p.at(Written-2*time.Second, func(w World) { w.Exec(namespace, write) })
	case "init container":
		spec.InitContainers, p.Exact = []v1.Container{writer}, true
	case "sibling":
		writer.RestartPolicy, writer.Command = new(v1.ContainerRestartPolicyAlways), shell("sleep 2; "+write+"; sleep 99999")
		spec.InitContainers, p.Exact = []v1.Container{writer}, true
	case "other pod":
		other := p.Pod.DeepCopy()
		other.Name, other.Spec.Containers = "other", []v1.Container{writer}
		p.at(0, func(w World) { w.Create(other) })
	}
}

func execProbe(script string, delay int32) *v1.Probe {
	return &v1.Probe{ProbeHandler: v1.ProbeHandler{Exec: &v1.ExecAction{Command: shell(script)}}, PeriodSeconds: 2, InitialDelaySeconds: delay}
}

// use gives the pod a script, and perhaps a probe, that needs the number.
func (p *Plot) use(s Source) {
	c, spec := p.main(), &p.Pod.Spec
	holds := fmt.Sprintf(`[ "%s" = %s ]`, p.value, p.number)
	uses := []string{"sleep", "guard", "loop", "wait", "failure", "server"}
	if !p.fleeting {
		uses = append(uses, "late check", "liveness", "readiness", "earlier instance")
	}
	use := Pick(s, uses...)
	p.Story += ", " + use
	script := "sleep 99999"
	switch use {
	case "sleep":
		script = "set -eu; sleep 9; n=" + p.value + "; sleep $n"
	case "guard":
		script = "sleep 9; " + holds + " || exit 1; sleep 60"
	case "loop":
		script = "sleep 9; for i in $(seq 1 " + p.value + "0); do echo step $i $(date); sleep 0.1; done"
	case "wait":
		script = "until " + holds + "; do sleep 1; done; sleep 60"
		p.Exact = p.Exact && p.Story != "hook, wait" // The hook and the first look come at one instant.
	case "failure":
		script = "sleep 9; echo " + p.value + "; sleep 60; exit 7"
		// Only the end that the first content of a volume leads to is foreseen, and an update might have mended that.
		p.Exact = p.Exact && (len(spec.Volumes) == 0 || spec.Volumes[0].EmptyDir != nil)
	case "late check":
		script = "set -e; sleep 90; " + holds + "; sleep 20"
	case "server":
		spec.RestartPolicy, script = v1.RestartPolicyAlways, "sleep 9; "+holds+" || exit 1; sleep 99999"
	case "liveness":
		spec.RestartPolicy, c.LivenessProbe = v1.RestartPolicyAlways, execProbe(holds, 9)
	case "readiness":
		spec.RestartPolicy, c.ReadinessProbe = v1.RestartPolicyAlways, execProbe(holds, 9)
	case "earlier instance":
		// It counts its runs in a volume, and the fourth succeeds.
		spec.RestartPolicy, p.Exact = v1.RestartPolicyOnFailure, false
		spec.Volumes = append(spec.Volumes, v1.Volume{Name: "runs", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}})
		c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: "runs", MountPath: "/runs"})
		script = "echo run >> /runs/log; [ $(wc -l < /runs/log) -ge 4 ] || exit 1; sleep 60"
	}
	c.Command = shell(script)
}
