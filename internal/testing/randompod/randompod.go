// Package randompod makes valid pods that mix every feature that a kubelet
// acts on, and changes to them, for seeded tests.
package randompod

import (
	"fmt"
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Source makes pods. The same seed gives the same pods.
type Source struct{ *rand.Rand }

// New returns a Source.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, 0))} }

// Pick returns one of the choices.
func Pick[T any](s Source, choices ...T) T { return choices[s.IntN(len(choices))] }

// OneIn is true once in n times.
func (s Source) OneIn(n int) bool { return s.IntN(n) == 0 }

// The namespace of all pods, and the ConfigMap and the readiness gate that they may refer to.
const (
	Namespace = "test"
	ConfigMap = "settings"
	Gate      = "example.com/gate"
)

// Pod returns a pod that is bound to a node.
func (s Source) Pod(name, node string) *v1.Pod {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Annotations: map[string]string{}},
		Spec: v1.PodSpec{
			NodeName: node, HostNetwork: s.OneIn(12), TerminationGracePeriodSeconds: new(Pick[int64](s, 0, 1, 5, 30)),
			RestartPolicy: Pick(s, v1.RestartPolicyAlways, v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever),
		},
	}
	spec := &pod.Spec
	for i := range Pick(s, 0, 0, 1, 2, 3) {
		c := s.container(fmt.Sprint("init", i), true)
		if s.OneIn(3) {
			c = s.container(c.Name, false)
			c.RestartPolicy, c.RestartPolicyRules = new(v1.ContainerRestartPolicyAlways), nil
		}
		spec.InitContainers = append(spec.InitContainers, c)
	}
	for i := range Pick(s, 1, 1, 2, 3) {
		spec.Containers = append(spec.Containers, s.container(fmt.Sprint("app", i), false))
	}
	if s.OneIn(8) {
		spec.Volumes = []v1.Volume{{Name: "settings", VolumeSource: v1.VolumeSource{
			ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: ConfigMap}},
		}}}
		spec.Containers[0].VolumeMounts = []v1.VolumeMount{{Name: "settings", MountPath: "/settings"}}
	}
	if s.OneIn(8) {
		spec.ActiveDeadlineSeconds = new(1 + s.Int64N(60))
	}
	if s.OneIn(8) {
		spec.ReadinessGates = []v1.PodReadinessGate{{ConditionType: Gate}}
	}
	if s.OneIn(10) {
		spec.PriorityClassName = "system-node-critical"
	}
	if s.OneIn(8) {
		pod.Finalizers = []string{"example.com/hold"}
	}
	if s.OneIn(4) {
		key, value := s.Setting()
		pod.Annotations[key] = value
	}
	return pod
}

// Setting returns an annotation that asks for some behaviour.
func (s Source) Setting() (key, value string) {
	setting := Pick(s, [2]string{"pull-error", "50%"}, [2]string{"pull-latency", "0s..8s"}, [2]string{"start-latency", "0s..3s"},
		[2]string{"run-time", "0s..40s"}, [2]string{"exit-code", "1@50%"}, [2]string{"oom-kill", "50%"}, [2]string{"stop-time", "0s..40s"},
		[2]string{"readiness-probe", "pass 10s, fail 10s, repeat"}, [2]string{"liveness-probe", "flaky 40%"}, [2]string{"run-time", "soon"})
	return "kubeletsim.dev/" + setting[0], setting[1]
}

func (s Source) container(name string, init bool) v1.Container {
	c := v1.Container{Name: name, Image: "busybox:1.36"}
	ends := fmt.Sprintf("sleep %s; exit %d", Pick(s, "0", "0.3", "2", "7", "25"), Pick(s, 0, 0, 0, 1, 42))
	switch kind := s.IntN(12); {
	case kind == 0:
		c.Image = "example.com/unknown:1"
	case kind == 1 && s.OneIn(2):
		c.Image = "registry.invalid/missing:1"
	case kind == 1:
		c.Command = []string{"no-such-program"}
	case init || kind < 6:
		c.Command = shell(ends)
	case kind == 6:
		c.Image = "registry.k8s.io/pause:3.10.2"
	default:
		c.Command = shell(Pick(s, "sleep 100000", "trap 'sleep 2; exit 0' TERM; sleep 100000 & wait",
			"sleep 5; touch /tmp/ok; sleep 100000", "touch /tmp/ok; sleep 20; rm /tmp/ok; sleep 100000"))
	}
	if s.OneIn(3) {
		c.Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse(Pick(s, "100m", "1", "12"))}
	}
	if s.OneIn(10) {
		c.EnvFrom = []v1.EnvFromSource{{ConfigMapRef: &v1.ConfigMapEnvSource{LocalObjectReference: v1.LocalObjectReference{Name: ConfigMap}}}}
	}
	if s.OneIn(6) {
		c.RestartPolicy = new(Pick(s, v1.ContainerRestartPolicyNever, v1.ContainerRestartPolicyOnFailure))
		c.RestartPolicyRules = []v1.ContainerRestartRule{{
			Action:    Pick(s, v1.ContainerRestartRuleActionRestart, v1.ContainerRestartRuleActionRestartAllContainers),
			ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: v1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
		}}
	}
	if !init {
		c.StartupProbe, c.LivenessProbe, c.ReadinessProbe = s.probe(), s.probe(), s.probe()
		c.Lifecycle = &v1.Lifecycle{PostStart: s.hook(), PreStop: s.hook()}
	}
	return c
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func (s Source) probe() *v1.Probe {
	if !s.OneIn(4) {
		return nil
	}
	p := &v1.Probe{PeriodSeconds: Pick[int32](s, 1, 3, 10), FailureThreshold: Pick[int32](s, 1, 3, 10), InitialDelaySeconds: Pick[int32](s, 0, 0, 4)}
	if s.OneIn(5) {
		p.TCPSocket = &v1.TCPSocketAction{Port: intstr.FromInt32(80)}
	} else {
		p.Exec = &v1.ExecAction{Command: shell(Pick(s, "true", "true", "cat /tmp/ok", "sleep 2"))}
	}
	return p
}

func (s Source) hook() *v1.LifecycleHandler {
	if !s.OneIn(6) {
		return nil
	}
	return &v1.LifecycleHandler{Exec: &v1.ExecAction{Command: shell(Pick(s, "true", "sleep 3", "sleep 40", "false"))}}
}

// Patch returns a strategic merge patch that the API server would take for the pod.
func (s Source) Patch(pod *v1.Pod) []byte {
	c := Pick(s, pod.Spec.Containers...)
	switch kind := s.IntN(6); {
	case kind == 0:
		return fmt.Appendf(nil, `{"spec":{"containers":[{"name":%q,"image":%q}]}}`, c.Name, Pick(s, "busybox:1.36", "busybox:1.37"))
	case kind == 1 && c.Resources.Requests != nil:
		return fmt.Appendf(nil, `{"spec":{"containers":[{"name":%q,"resources":{"requests":{"cpu":%q}}}]}}`, c.Name, Pick(s, "200m", "2", "30"))
	case kind == 2:
		return fmt.Appendf(nil, `{"spec":{"ephemeralContainers":[{"name":"debug","image":"busybox:1.36","command":["sleep","9"]}]}}`)
	case kind == 3:
		return fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q}]}}`, Gate, Pick(s, "True", "False"))
	case kind == 4 && len(pod.Status.ContainerStatuses) > 0:
		return []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	default:
		return fmt.Appendf(nil, `{"metadata":{"labels":{"changed":"%d"}}}`, s.IntN(100))
	}
}
