package scale

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Test is one thing that can grow.
type Test struct {
	Name, About, Unit string
	// Claims is true if it needs the simulated CSI driver.
	Claims bool
	// FailsNodes is true if the load is the percentage of the nodes that fail. Replicas is then the number of pods for each node.
	FailsNodes bool
	// PerNode is true if no two pods of an object share a node.
	PerNode bool

	// kind is that of the objects, and watched that which shows whether they have converged.
	kind, watched resource
	// dependents are removed with an object, to spare the wait for the garbage collector.
	dependents []resource
	build      func(blueprint) runtime.Object
	// disturbances are taken in turn.
	disturbances []disturbance
	// replicasField is the field of the spec that a rescale sets.
	replicasField string
	// replacesOnce is how far a deleted pod must get before the controller makes another.
	replacesOnce podStage
	// batching is for how long the controller holds back news of a pod, by design.
	batching time.Duration
	// queues are the work queues of the controllers under test.
	queues []string
}

type resource struct {
	name    string
	group   func(kubernetes.Interface) rest.Interface
	example runtime.Object
}

func core(c kubernetes.Interface) rest.Interface      { return c.CoreV1().RESTClient() }
func apps(c kubernetes.Interface) rest.Interface      { return c.AppsV1().RESTClient() }
func batch(c kubernetes.Interface) rest.Interface     { return c.BatchV1().RESTClient() }
func discovery(c kubernetes.Interface) rest.Interface { return c.DiscoveryV1().RESTClient() }

var (
	pods           = resource{"pods", core, &v1.Pod{}}
	nodes          = resource{"nodes", core, &v1.Node{}}
	events         = resource{"events", core, &v1.Event{}}
	services       = resource{name: "services", group: core}
	claims         = resource{name: "persistentvolumeclaims", group: core}
	revisions      = resource{name: "controllerrevisions", group: apps}
	replicaSets    = resource{name: "replicasets", group: apps}
	statefulSets   = resource{"statefulsets", apps, &appsv1.StatefulSet{}}
	deployments    = resource{"deployments", apps, &appsv1.Deployment{}}
	daemonSets     = resource{"daemonsets", apps, &appsv1.DaemonSet{}}
	jobs           = resource{"jobs", batch, &batchv1.Job{}}
	endpointSlices = resource{"endpointslices", discovery, &discoveryv1.EndpointSlice{}}
)

// Tests lists them all.
var Tests = []*Test{{
	Name: "statefulsets", About: "the number of StatefulSets", Unit: "StatefulSets",
	kind: statefulSets, watched: statefulSets, dependents: []resource{revisions, pods, claims}, build: blueprint.statefulSet,
	disturbances: []disturbance{rescale, roll, deletePod}, replicasField: "replicas", replacesOnce: podGone,
	queues: []string{"statefulset"},
}, {
	Name: "deployments", About: "the number of Deployments", Unit: "Deployments",
	kind: deployments, watched: deployments, dependents: []resource{replicaSets, pods}, build: blueprint.deployment,
	disturbances: []disturbance{rescale, roll, deletePod}, replicasField: "replicas", replacesOnce: podDeleted,
	queues: []string{"deployment", "replicaset"},
}, {
	Name: "jobs", About: "the number of running Jobs", Unit: "Jobs",
	kind: jobs, watched: jobs, dependents: []resource{pods}, build: blueprint.job,
	disturbances: []disturbance{rescale, deletePod}, replicasField: "parallelism", replacesOnce: podEnded, batching: time.Second,
	queues: []string{"job", "job_orphan_pod"},
}, {
	Name: "daemonsets", About: "the number of DaemonSets, each on --replicas nodes", Unit: "DaemonSets", PerNode: true,
	kind: daemonSets, watched: daemonSets, dependents: []resource{revisions, pods}, build: blueprint.daemonSet,
	disturbances: []disturbance{roll, deletePod}, replacesOnce: podGone,
	queues: []string{"daemonset"},
}, {
	Name: "endpoints", About: "the number of Services, under changes of their pods' readiness", Unit: "Services",
	kind: services, watched: endpointSlices, dependents: []resource{endpointSlices, pods}, build: blueprint.service,
	disturbances: []disturbance{flipReadiness},
	queues:       []string{"endpoint_slice", "endpoint"},
}, {
	Name: "claims", About: "the number of StatefulSets with volume claims", Unit: "StatefulSets with claims", Claims: true,
	kind: statefulSets, watched: statefulSets, dependents: []resource{revisions, pods, claims}, build: blueprint.statefulSet,
	disturbances: []disturbance{rescale, roll, deletePod}, replicasField: "replicas", replacesOnce: podGone,
	queues: []string{"statefulset", "claims", "volumes", "pvcs", "pvcprotection"},
}, {
	Name: "node-failure", About: "the percentage of the nodes that fail at once, and then return", Unit: "percent of the nodes failing", FailsNodes: true,
	kind: deployments, watched: deployments, build: blueprint.deployment,
	disturbances: []disturbance{rescale}, replicasField: "replicas",
	queues: []string{"node_lifecycle_controller", "node_lifecycle_controller_pods", "noexec_taint_node", "noexec_taint_pod"},
}}

// TakesClaims reports whether each of the test's pods can have claims of its own.
func (t *Test) TakesClaims() bool { return t.kind.name == statefulSets.name }

// barePods is true if no controller makes the pods.
func (t *Test) barePods() bool { return slices.Contains(t.disturbances, flipReadiness) }

// statusShows returns how many pods an object's status shows as all that it has, ready and
// up to date, and the generation that this is about. The number is -1 while it is in flux.
func statusShows(object runtime.Object) (ready int, generation int64) {
	all := func(counts ...int32) int {
		if slices.Min(counts) != slices.Max(counts) {
			return -1
		}
		return int(counts[0])
	}
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		return all(o.Status.Replicas, o.Status.ReadyReplicas, o.Status.UpdatedReplicas), o.Status.ObservedGeneration
	case *appsv1.Deployment:
		return all(o.Status.Replicas, o.Status.ReadyReplicas, o.Status.UpdatedReplicas), o.Status.ObservedGeneration
	case *appsv1.DaemonSet:
		return all(o.Status.CurrentNumberScheduled, o.Status.NumberReady, o.Status.UpdatedNumberScheduled), o.Status.ObservedGeneration
	case *batchv1.Job:
		if o.Status.Ready != nil {
			return all(o.Status.Active, *o.Status.Ready), o.Generation
		}
	}
	return -1, 0
}
