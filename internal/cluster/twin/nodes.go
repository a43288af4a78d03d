package twin

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// defaultGroup runs the Nodes that were not simulated before. The others stay in their groups, by whose label pods may select them.
const defaultGroup = "twin"

type nodes struct {
	// byName has each Node of the dump, and each that a pod names.
	byName map[string]*node
	groups map[string]*group
	// dumped counts those that the dump has.
	dumped int
	// daemonLabels are what each DaemonSet asks of a node.
	daemonLabels map[key]map[string]string
}

type node struct {
	dumped, ready bool
	groupName     string
	hostname      string
	// ownFamilies are those of its addresses, and dualPods is true if its ranges or its pods show both.
	ownFamilies []corev1.IPFamily
	dualPods    bool
	// evicting are the NoExecute taints that it has or is about to get.
	evicting []corev1.Taint
	// wanted are the labels that its pods ask for, which a stand-in gets.
	wanted map[string]string

	group     *group
	addresses []netip.Addr
	bootID    string
}

// group hands out addresses in place of the dump's, which are real and so must not be in the twin.
type group struct {
	nodes, pods pools
}

// Groups returns the names of the groups that are to run the twin's Nodes.
func (t *Twin) Groups() []string { return slices.Sorted(maps.Keys(t.nodes.groups)) }

// ReadyNodes returns how many of those Nodes are Ready.
func (t *Twin) ReadyNodes() (count int) {
	for _, n := range t.nodes.byName {
		if n.ready {
			count++
		}
	}
	return count
}

func tolerates(toleration *corev1.Toleration, taint *corev1.Taint) bool {
	return toleration.ToleratesTaint(logr.Discard(), taint, false)
}

func nodeCondition(o *corev1.Node, kind corev1.NodeConditionType) corev1.ConditionStatus {
	for _, condition := range o.Status.Conditions {
		if condition.Type == kind {
			return condition.Status
		}
	}
	return ""
}

func (all *nodes) index(o *corev1.Node) {
	all.dumped++
	n := ensure(all.byName, o.Name)
	n.dumped = true
	n.wanted = nil
	n.ready = cmp.Or(nodeCondition(o, corev1.NodeReady), corev1.ConditionTrue) == corev1.ConditionTrue
	n.hostname = o.Labels[corev1.LabelHostname]
	n.ownFamilies = ownFamiliesOf(o)
	n.dualPods = n.dualPods || showsDualStack(o)
	if name := o.Labels[nodespec.GroupLabel]; validation.IsDNS1123Label(name) == nil {
		n.groupName = name
	}
	n.evicting = slices.DeleteFunc(slices.Clone(o.Spec.Taints), func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectNoExecute })
	for _, name := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !n.ready && !slices.ContainsFunc(n.evicting, func(taint corev1.Taint) bool { return taint.Key == name }) {
			n.evicting = append(n.evicting, corev1.Taint{Key: name, Effect: corev1.TaintEffectNoExecute})
		}
	}
}

func (all *nodes) indexPod(pod *corev1.Pod) {
	n := ensure(all.byName, pod.Spec.NodeName)
	n.dualPods = n.dualPods || showsDualStack(pod)
	if n.dumped {
		return
	}
	for name, value := range wantedLabels(&pod.Spec) {
		n.wanted = with(n.wanted, name, value)
	}
	// Admission copies these from a node to its pods.
	for _, name := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value := pod.Labels[name]; value != "" {
			n.wanted = with(n.wanted, name, value)
		}
	}
}

func (all *nodes) indexDaemonSet(k key, spec *corev1.PodSpec) {
	if all.daemonLabels == nil {
		all.daemonLabels = map[key]map[string]string{}
	}
	all.daemonLabels[k] = wantedLabels(spec)
}

// wantedLabels returns labels that satisfy a pod's node selector and the first term of its affinity.
func wantedLabels(spec *corev1.PodSpec) map[string]string {
	wanted := map[string]string{}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		for _, term := range terms[:min(len(terms), 1)] {
			for _, r := range term.MatchExpressions {
				if r.Operator == corev1.NodeSelectorOpExists {
					wanted[r.Key] = ""
				} else if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
					wanted[r.Key] = r.Values[0]
				}
			}
		}
	}
	maps.Copy(wanted, spec.NodeSelector)
	return wanted
}

func (t *Twin) planNodes() error {
	// A DaemonSet deletes its pod from a node that it does not select.
	for _, k := range sortedKeys(t.nodes.daemonLabels) {
		for _, pod := range t.family(k).pods {
			if n := t.nodes.byName[pod.node]; n != nil && !n.dumped {
				wanted := maps.Clone(t.nodes.daemonLabels[k])
				maps.Copy(wanted, n.wanted)
				n.wanted = wanted
			}
		}
	}
	t.nodes.groups = map[string]*group{}
	taken := map[ipam.Block]bool{}
	for _, name := range slices.Sorted(maps.Keys(t.nodes.byName)) {
		n := t.nodes.byName[name]
		n.ready = n.ready || !n.dumped
		n.groupName = cmp.Or(n.groupName, n.wanted[nodespec.GroupLabel], defaultGroup)
		// A Node's name may be longer than a label's value.
		n.hostname = cmp.Or(n.hostname, n.wanted[corev1.LabelHostname], strings.TrimRight(name[:min(len(name), 63)], "-."))
		n.bootID = nodespec.UUID(draw.Key(0).Of("boot").Of(name))
		n.group = ensure(t.nodes.groups, n.groupName)
		if n.group.nodes == nil {
			block := ipam.ChooseBlock(n.groupName, taken)
			taken[block] = true
			*n.group = group{newPools(block.Nodes(), block.NodesV6()), newPools(block.Pods(), block.PodsV6())}
		}
		n.addresses = n.group.nodes.take(t.ipFamiliesOf(n))
		if n.addresses == nil {
			return fmt.Errorf("it has more than the limit of %d nodes", n.group.nodes[corev1.IPv4Protocol].Size())
		}
	}
	return nil
}

// adaptNode makes a Node one that its group has run before, so that the simulator takes it back as after a restart.
func (t *Twin) adaptNode(o *corev1.Node) {
	n := t.nodes.byName[o.Name]
	shape := nodespec.Shape{Group: n.groupName}
	labels := shape.KubeletLabels(o.Name, o.Labels)
	maps.Copy(labels, o.Labels)
	labels[nodespec.GroupLabel] = n.groupName
	labels[corev1.LabelHostname] = n.hostname
	o.Labels = labels

	maps.DeleteFunc(o.Annotations, func(name, _ string) bool {
		return strings.HasPrefix(name, behavior.Prefix) || strings.HasPrefix(name, "kwok.x-k8s.io/")
	})
	o.Annotations = with(o.Annotations, GroupAnnotation, n.groupName)
	maps.Copy(o.Annotations, shape.Meta(o.Name, nodespec.Owner{Group: n.groupName, Epoch: 1, ID: "import"}).Annotations)
	// A Node that the group had made would be given the group's shape.
	delete(o.Annotations, nodespec.MadeAnnotation)
	if faults := faultsOf(o); faults != nil {
		o.Annotations[fault.Annotation] = faults.String()
		o.Annotations[fault.SeenAnnotation] = faults.String()
		t.Report.add(noted, key{nodeKind, "", o.Name}, `they stay NotReady or under pressure, until "fault heal"`)
	}

	o.Spec.PodCIDR, o.Spec.PodCIDRs = "", nil
	status := &o.Status
	status.Addresses = nil
	for _, address := range n.addresses {
		status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address.String()})
	}
	status.Addresses = append(status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: o.Name})
	status.VolumesInUse, status.VolumesAttached = nil, nil
	was := status.NodeInfo
	userNamespaces := nodespec.HasUserNamespaces(status)
	shape.Describe(status, o.Name, o.Labels, n.bootID)
	for _, handler := range status.RuntimeHandlers {
		handler.Features.UserNamespaces = &userNamespaces
	}
	info := &status.NodeInfo
	info.KubeletVersion = cmp.Or(was.KubeletVersion, info.KubeletVersion)
	info.KernelVersion = cmp.Or(was.KernelVersion, info.KernelVersion)
	info.OSImage = cmp.Or(was.OSImage, info.OSImage)
	info.OperatingSystem = o.Labels[corev1.LabelOSStable]
	if nodeCondition(o, corev1.NodeReady) == "" {
		status.Conditions = append(status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: t.now})
	}
	for i := range status.Conditions {
		status.Conditions[i].LastHeartbeatTime = t.now
	}
}

// faultsOf returns the faults that keep a Node's conditions, and so the taints that follow from them.
func faultsOf(o *corev1.Node) (faults fault.Set) {
	switch nodeCondition(o, corev1.NodeReady) {
	case corev1.ConditionUnknown:
		faults = append(faults, fault.Fault{Kind: fault.Stop})
	case corev1.ConditionFalse:
		faults = append(faults, fault.Fault{Kind: fault.NotReady})
	}
	for i, kind := range []fault.Kind{nodespec.MemoryPressure: fault.MemoryPressure, nodespec.DiskPressure: fault.DiskPressure, nodespec.PIDPressure: fault.PIDPressure} {
		if nodeCondition(o, nodespec.ConditionTypes[i]) == corev1.ConditionTrue {
			faults = append(faults, fault.Fault{Kind: kind, ID: fault.Imported})
		}
	}
	return faults
}

// writeStandInNodes keeps the pods of missing Nodes from being collected. Beside real
// Nodes they are cordoned, since their made-up room would falsify every experiment.
func (t *Twin) writeStandInNodes() {
	for _, name := range slices.Sorted(maps.Keys(t.nodes.byName)) {
		n := t.nodes.byName[name]
		if n.dumped {
			continue
		}
		o := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: n.wanted},
			Spec:       corev1.NodeSpec{Unschedulable: t.nodes.dumped > 0},
			Status:     corev1.NodeStatus{Capacity: nodespec.DefaultCapacity(), Allocatable: nodespec.DefaultCapacity()},
		}
		t.adaptNode(o)
		t.emitStandIn(key{nodeKind, "", name}, o)
	}
}
