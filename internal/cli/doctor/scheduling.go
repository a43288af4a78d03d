package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// selection is the nodes that a pod's selector and required node affinity allow.
type selection struct {
	all []*nodespec.Node
	// unlike has one of the simulated ones for each set of taints.
	unlike []*nodespec.Node
}

// selectionOf looks at the nodes once for all pods that select alike.
func (e *exam) selectionOf(pod *v1.Pod) selection {
	var required *v1.NodeAffinity
	if pod.Spec.Affinity != nil {
		required = pod.Spec.Affinity.NodeAffinity
	}
	key, _ := json.Marshal([]any{pod.Spec.NodeSelector, required}) // It has been decoded.
	s, known := e.pods.selections[string(key)]
	if known {
		return s
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, n := range e.nodes {
		fits, _ := affinity.Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}})
		if fits {
			s.all = append(s.all, n)
		}
	}
	slices.SortFunc(s.all, func(a, b *nodespec.Node) int { return strings.Compare(a.Name, b.Name) })
	s.unlike = unlikeInTaints(slices.DeleteFunc(slices.Clone(s.all), func(n *nodespec.Node) bool { return !operate.Simulated(n) }))
	e.pods.selections[string(key)] = s
	return s
}

const noScheduler = "Start kube-scheduler, or give each pod a spec.nodeName, as tests with envtest must."

// surveyUnscheduled judges selectors and taints itself. The scheduler names only the first reason for each node, and no label or taint.
func (e *exam) surveyUnscheduled(ctx context.Context, pod *v1.Pod) {
	add, name := e.pods.troubles.add, nameOf(pod)
	scheduled := conditionOf(pod, v1.PodScheduled)
	selected := e.selectionOf(pod)
	switch taint, isRepelled := repelled(pod, selected.unlike); {
	case scheduled.Reason == v1.PodReasonSchedulingGated:
	case len(selected.all) == 0:
		what, cure := e.adviseOnSelector(pod)
		add(what, name, what, cure)
	case isRepelled && !followsCondition(taint):
		add("taint "+taint.Key, name, "The simulated nodes' taint "+taint.ToString()+" is not tolerated by %s, still Pending.", tolerate(pod, taint))
	case scheduled.Message != "":
		// The second sentence is about preemption.
		reasons, _, _ := strings.Cut(scheduled.Message, ". ")
		// The pods of one controller are alike, and there may be many.
		key := string(ptr.Deref(metav1.GetControllerOf(pod), metav1.OwnerReference{UID: pod.UID}).UID) + reasons
		if e.pods.cures[key] == "" {
			e.pods.cures[key] = e.adviseOn(ctx, pod, reasons, selected.all)
		}
		cure := e.pods.cures[key]
		add(reasons+cure, name, "The scheduler finds no node for %s: "+gist(reasons)+".", cure+" To see what the pod asks for: "+kubectl(pod, "describe"))
	case e.young(pod):
	case pod.Spec.SchedulerName != v1.DefaultSchedulerName:
		add("scheduler "+pod.Spec.SchedulerName, name, "The scheduler "+pod.Spec.SchedulerName+" has not looked at %s.",
			"A scheduler in a simulated pod only seems to run. Run it outside, or take schedulerName out of the pod.")
	case len(pod.Spec.ResourceClaims) > 0:
		add("claims", name, "No scheduler has looked at %s. It passes over a pod until all its ResourceClaims exist.",
			"Make the ResourceClaim or ResourceClaimTemplate that the pod names: "+kubectl(pod, "describe"))
	default:
		add("no scheduler", name, "No scheduler has looked at %s.", noScheduler)
	}
}

// adviseOnSelector is for a pod that selects no node.
func (e *exam) adviseOnSelector(pod *v1.Pod) (what, cure string) {
	var wanted []string
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		wanted = append(wanted, key+"="+pod.Spec.NodeSelector[key])
	}
	bySelector := &v1.Pod{Spec: v1.PodSpec{NodeSelector: pod.Spec.NodeSelector}}
	if len(e.selectionOf(bySelector).all) > 0 {
		return "No node matches the required node affinity of %s.",
			"Give nodes the labels that it asks for, with --node-labels or --zones, or change it: " + kubectl(pod, "get") + " -o jsonpath={.spec.affinity.nodeAffinity}"
	}
	what = "No node matches the nodeSelector " + strings.Join(wanted, ",") + " of %s."
	group, namesGroup := pod.Spec.NodeSelector[nodespec.GroupLabel]
	if !namesGroup {
		group = "NAME"
	}
	cure = "Correct the selector, or run nodes that match it: kubeletsim run --group " + group + " --nodes N" + withoutTaint(pod, e.simulated)
	wanted = slices.DeleteFunc(wanted, func(label string) bool { return strings.HasPrefix(label, nodespec.GroupLabel+"=") })
	if len(wanted) > 0 {
		cure += " --node-labels " + strings.Join(wanted, ",")
	}
	return what, cure
}

// withoutTaint returns the flag that new nodes need to take the pod. It does so only where some simulated nodes
// do without the taint already, since that is what keeps a cluster's real pods away from them.
func withoutTaint(pod *v1.Pod, nodes []*nodespec.Node) string {
	_, repels := untolerated(nodespec.WithSimulatedTaint(nil, true), &pod.Spec)
	someLackIt := slices.ContainsFunc(nodes, func(n *nodespec.Node) bool {
		return operate.Simulated(n) && !slices.ContainsFunc(n.Taints, nodespec.IsSimulatedTaint)
	})
	if repels && someLackIt {
		return " --taint=false"
	}
	return ""
}

var (
	missingClass = regexp.MustCompile(`device class (\S+) does not exist`)
	insufficient = regexp.MustCompile(`Insufficient ([\w./-]*\w)`)
)

// plainCures go by the scheduler's words. Its later filters come first: the nodes that got furthest show what is really missing.
var plainCures = []struct{ words, cure string }{
	{"anti-affinity", "Its anti-affinity, or another pod's, needs more nodes or zones: give more --nodes or --zones, or relax the rule."},
	{"pod affinity rules", "Its pod affinity needs a matching pod on a node that has the topology's label: start that pod, give --zones, or relax the rule."},
	{"missing required label", "The nodes lack the label that it spreads over: give them --zones or --node-labels."},
	{"topology spread", "It cannot spread evenly: make room in the emptiest zone or node, or relax maxSkew or minDomains."},
	{"PersistentVolume's node affinity", "Its volume is in a zone or on a node where it cannot run: run nodes there, with --zones or --node-labels."},
	{"volume zone", "Its volume is in a zone that has no node: run nodes there, with --zones."},
	{"max volume count", "The nodes can attach no more volumes: give more --nodes, or a higher --max-volumes."},
	{"ReadWriteOncePod", "Another pod has its claim: end that one, or give it a claim of its own."},
	{"PersistentVolumeClaim", "It waits for a claim to be bound; 'kubectl get pvc -A' shows which."},
	{"persistentvolumeclaim", "Make the claim that it names."},
	{"persistent volumes to bind", "No volume fits its claim on any node: make one, or give the claim a class that is provisioned."},
}

// adviseOn returns the cure for the reasons that the scheduler gives.
func (e *exam) adviseOn(ctx context.Context, pod *v1.Pod, reasons string, selected []*nodespec.Node) string {
	if match := missingClass.FindStringSubmatch(reasons); match != nil {
		return "Make the DeviceClass " + match[1] + ". 'kubeletsim-cluster up --devices " + match[1] + "=N' makes it, with devices of a driver of that name."
	}
	if strings.Contains(reasons, "cannot allocate all claims") || strings.Contains(reasons, "resourceclaim") {
		return e.adviseOnDevices(ctx)
	}
	for _, plain := range plainCures {
		if strings.Contains(reasons, plain.words) {
			return plain.cure
		}
	}
	more := "add nodes, as with 'kubeletsim resize --nodes N'"
	allowed := slices.DeleteFunc(slices.Clone(selected), func(n *nodespec.Node) bool {
		taint, found := untolerated(n.Taints, &pod.Spec)
		return found && !followsCondition(taint)
	})
	if i := slices.IndexFunc(allowed, operate.Simulated); i >= 0 {
		more = "add nodes, as with 'kubeletsim resize --group " + allowed[i].Owner.Group + " --nodes N'"
	}
	lacking := insufficient.FindAllStringSubmatch(reasons, -1)
	for _, match := range lacking {
		if cure := adviseOnSize(pod, v1.ResourceName(match[1]), allowed); cure != "" {
			return cure
		}
	}
	switch {
	case lacking != nil:
		return "The nodes that it fits are full: " + more + ", or end other pods."
	case strings.Contains(reasons, "Too many pods"):
		return "The nodes have all the pods that they may: " + more + ", or give a higher --max-pods."
	case strings.Contains(reasons, "free ports"):
		return "Each node has room for one pod with its hostPort: " + more + "."
	case strings.Contains(reasons, "were unschedulable"):
		return "Nodes are cordoned: type 'kubectl uncordon NODE', or " + more + "."
	case strings.Contains(reasons, "untolerated taint"):
		return "Its nodes are tainted. If they are down, bring them back; else tolerate the taint."
	}
	return "Give the nodes what those reasons name, or take it out of the pod."
}

var sizeFlags = map[v1.ResourceName]string{v1.ResourceCPU: "--cpu ", v1.ResourceMemory: "--memory ", v1.ResourceEphemeralStorage: "--ephemeral-storage "}

// adviseOnSize returns "" if one of the nodes would have enough of the resource, were it empty.
func adviseOnSize(pod *v1.Pod, name v1.ResourceName, nodes []*nodespec.Node) string {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	var most int64
	for _, n := range nodes {
		has, _ := podspec.Find(n.Allocatable, name)
		most = max(most, has)
	}
	if podspec.ValueOf(requests, name) <= most {
		return ""
	}
	flag, builtIn := sizeFlags[name]
	pageSize, isHuge := strings.CutPrefix(string(name), v1.ResourceHugePagesPrefix)
	switch {
	case isHuge:
		flag = "--huge-pages " + pageSize + "="
	case !builtIn:
		flag = "--extended-resources " + string(name) + "="
	}
	wanted := requests[name]
	rest := withoutTaint(pod, nodes)
	if rest != "" {
		rest = " Those of 'kubeletsim run' also need" + rest + "."
	}
	if most == 0 {
		return fmt.Sprintf("No node that it may use has any %s: run nodes with %s%s or more.%s", name, flag, &wanted, rest)
	}
	return fmt.Sprintf("It is too large for every node: run nodes with %s%s or more.%s", flag, &wanted, rest)
}

// adviseOnDevices is for a pod whose ResourceClaims cannot be allocated.
func (e *exam) adviseOnDevices(ctx context.Context) string {
	if e.pods.deviceCure != "" {
		return e.pods.deviceCure
	}
	drivers := sets.New[string]()
	_, err := operate.Each(ctx, e.Typed().ResourceV1().ResourceSlices().List, metav1.ListOptions{}, func(slice *resourcev1.ResourceSlice) { drivers.Insert(slice.Spec.Driver) })
	const cure = "run nodes with --devices DRIVER=N, for the driver that its DeviceClass selects."
	switch {
	case err != nil:
		e.pods.deviceCure = "No ResourceSlice has free devices that fit its claims: " + cure
	case len(drivers) == 0:
		e.pods.deviceCure = "No ResourceSlice exists, so no node has devices: " + cure
	default:
		e.pods.deviceCure = "The ResourceSlices, of " + operate.Some(sets.List(drivers)) + ", have no free devices that fit its claims: free some, or " + cure
	}
	return e.pods.deviceCure
}
