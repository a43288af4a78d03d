package install

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

const (
	metricsPort = 8080
	// kubeletPort is the one that firewalls let a control plane reach.
	kubeletPort = 10250
	configDir   = "/etc/kubeletsim"
	configName  = "config.json"
)

func (o *Options) workload() (objects []runtime.Object) {
	meta := o.meta(o.name(), App)
	pod := v1.PodTemplateSpec{ObjectMeta: o.meta("", ""), Spec: o.podSpec()}
	if o.KubeletAPI {
		serveKubeletAPI(&pod.Spec.Containers[0])
	}
	objects = append(objects, o.mountConfig(&pod))
	selector := &metav1.LabelSelector{MatchLabels: meta.Labels}
	if o.shards() == 1 {
		// Two processes of one group would take it from each other in turn.
		return append(objects, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)), Selector: selector, Template: pod, Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		}})
	}
	c := &pod.Spec.Containers[0]
	c.Args = append(c.Args, "--shard=$(SHARD)")
	c.Env = append(c.Env, fieldVariable("SHARD", "metadata.labels['"+appsv1.PodIndexLabel+"']"))
	pod.Spec.Affinity.PodAntiAffinity = &v1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: v1.PodAffinityTerm{LabelSelector: selector, TopologyKey: v1.LabelHostname}},
	}}
	return append(objects, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(o.shards())), Selector: selector, Template: pod, ServiceName: App, PodManagementPolicy: appsv1.ParallelPodManagement,
	}})
}

func fieldVariable(name, path string) v1.EnvVar {
	return v1.EnvVar{Name: name, ValueFrom: &v1.EnvVarSource{FieldRef: &v1.ObjectFieldSelector{FieldPath: path}}}
}

func serveKubeletAPI(c *v1.Container) {
	c.Args = append(c.Args, "--node-ip=$(POD_IP)", fmt.Sprint("--node-port=", kubeletPort))
	c.Env = append(c.Env, fieldVariable("POD_IP", "status.podIP"))
	c.Ports = append(c.Ports, v1.ContainerPort{Name: "kubelet", ContainerPort: kubeletPort})
}

func (o *Options) podSpec() v1.PodSpec {
	probe := func(path string, period, failures int32) *v1.Probe {
		return &v1.Probe{
			ProbeHandler:  v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Path: path, Port: intstr.FromString("metrics")}},
			PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures,
		}
	}
	resources := o.resources()
	// Without it the heap may double between two collections, and so pass the limit.
	softLimit := v1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(resources.Limits.Memory().Value()/4*3, 10)}
	return v1.PodSpec{
		ServiceAccountName: App,
		EnableServiceLinks: new(false),
		NodeSelector:       map[string]string{v1.LabelOSStable: "linux"},
		// On a simulated node the simulator would only seem to run. A toleration of everything would lead there too.
		Affinity: &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{
			NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{
				{Key: nodespec.GroupLabel, Operator: v1.NodeSelectorOpDoesNotExist},
				{Key: "kwok.x-k8s.io/node", Operator: v1.NodeSelectorOpDoesNotExist},
				{Key: "type", Operator: v1.NodeSelectorOpNotIn, Values: []string{"kwok"}},
			}}},
		}}},
		Tolerations: []v1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoSchedule}},
		SecurityContext: &v1.PodSecurityContext{
			RunAsNonRoot: new(true), SeccompProfile: &v1.SeccompProfile{Type: v1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []v1.Container{{
			Name: App, Image: o.Image, Args: []string{"run", fmt.Sprint("--metrics-address=0.0.0.0:", metricsPort), "--config=" + configDir + "/" + configName}, Resources: resources,
			Env:            []v1.EnvVar{softLimit},
			Ports:          []v1.ContainerPort{{Name: "metrics", ContainerPort: metricsPort}},
			LivenessProbe:  probe("/healthz", 10, 6),
			ReadinessProbe: probe("/readyz", 2, 3),
			SecurityContext: &v1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &v1.Capabilities{Drop: []v1.Capability{"ALL"}},
			},
			// A refused start then shows its reason in the pod's status, and so to "doctor".
			TerminationMessagePolicy: v1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}

func (o *Options) mountConfig(pod *v1.PodTemplateSpec) *v1.ConfigMap {
	c := &pod.Spec.Containers[0]
	c.VolumeMounts = []v1.VolumeMount{{Name: "config", MountPath: configDir, ReadOnly: true}}
	pod.Spec.Volumes = []v1.Volume{{Name: "config", VolumeSource: v1.VolumeSource{
		ConfigMap: &v1.ConfigMapVolumeSource{LocalObjectReference: v1.LocalObjectReference{Name: App}},
	}}}
	// The simulator reads its config once, so another needs another pod.
	pod.Annotations = map[string]string{"checksum/config": fmt.Sprintf("%.8x", sha256.Sum256(o.ConfigFile))}
	pod.Annotations[MakesNodesAnnotation] = strconv.FormatBool(o.Nodes() > 0)
	return &v1.ConfigMap{ObjectMeta: o.meta(o.name(), App), Data: map[string]string{configName: string(o.ConfigFile)}}
}

// adopted is how many Nodes a group that adopts some is sized for.
const adopted = 1000

// resources follow the sizing in docs/performance.md. The request is for 30 pods on each node, and the limit for full nodes.
// CPU has no limit: a throttled simulator is late with its heartbeats.
func (o *Options) resources() v1.ResourceRequirements {
	const KiB, MiB = 1 << 10, 1 << 20
	const process, perPod, usualPods = 64 * MiB, 5 * KiB, 30
	var nodes, request, limit float64
	for _, g := range o.Groups {
		count, perNode := float64(g.Nodes), 16.0*KiB
		if g.Selector != nil {
			count += adopted
		}
		if o.Profile == config.Wire {
			perNode = 512 * KiB
		} else if o.OwnWatches {
			perNode = 96 * KiB
		}
		most := min(g.Shape.Capacity.Pods().AsApproximateFloat64(), 1000)
		count /= float64(o.shards())
		nodes, request, limit = nodes+count, request+count*(perNode+min(usualPods, most)*perPod), limit+count*(perNode+most*perPod)
	}
	memory := func(bytes float64) resource.Quantity {
		return *resource.NewQuantity(int64(bytes/MiB+1)*MiB, resource.BinarySI)
	}
	return v1.ResourceRequirements{
		Requests: v1.ResourceList{v1.ResourceCPU: *resource.NewMilliQuantity(50+int64(nodes/20), resource.DecimalSI), v1.ResourceMemory: memory(process + request)},
		Limits:   v1.ResourceList{v1.ResourceMemory: memory(4*process + limit)},
	}
}
