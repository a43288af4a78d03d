package preload

import (
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload/placement"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// plan is a load that is known to fit: each pod has its node, and there are addresses and ports for all.
type plan struct {
	*Load
	original *original
	fleet    fleet
	ids      *identities
	// stencils is indexed by scope, and leaves out the pods.
	stencils [PerCopy + 1][]stencil
	pods     []plannedPod
	services *serviceAllocator
	// labelsPods is true if the API server gives each pod its node's zone and region as labels.
	labelsPods bool
}

// plannedPod is one pod of the original.
type plannedPod struct {
	stencil
	// nodes holds its node in each copy. It is nil for a pod that waits to be scheduled.
	nodes []int32
	// addresses holds those that it has in each copy, if they are its own.
	addresses []podAddresses
	images    []podspec.Image
	volumes   []plannedVolume
}

func (l *Load) newPlan(o *original, nodes fleet) (*plan, error) {
	p := &plan{Load: l, original: o, fleet: nodes, ids: newIdentities(o), labelsPods: o.labelsPods()}
	for scope, objects := range o.objects {
		for _, object := range objects {
			if pod, isPod := object.(*v1.Pod); isPod {
				p.pods = append(p.pods, plannedPod{stencil: p.ids.stencil(pod), images: imagesOf(pod), volumes: p.planVolumes(pod)})
			} else {
				p.stencils[scope] = append(p.stencils[scope], p.ids.stencil(object))
			}
		}
	}
	var err error
	p.services, err = newServiceAllocator(o, l.Copies)
	if err != nil {
		return nil, err
	}
	if err := p.checkQuotas(); err != nil {
		return nil, err
	}
	if err := p.place(); err != nil {
		return nil, err
	}
	return p, p.takePodAddresses()
}

func (p *plan) place() error {
	namespaceLabels := map[string]map[string]string{}
	for _, namespace := range only[*v1.Namespace](p.original.objects[PerNamespace]) {
		namespaceLabels[namespace.Name] = namespace.Labels
	}
	var pods []placement.Pod
	var planned []*plannedPod
	for i := range p.pods {
		pod := p.pods[i].original.(*v1.Pod)
		if pod.Spec.NodeName == "" {
			continue
		}
		planned = append(planned, &p.pods[i])
		pods = append(pods, placement.Pod{
			Pod:             pod,
			Pinned:          isPinned(pod),
			Volumes:         p.unplacedVolumesOf(pod),
			Drivers:         p.original.drivers(),
			NamespaceLabels: namespaceLabels[pod.Namespace],
		})
	}
	nodes, err := placement.Place(p.fleet.api(), pods, p.Copies)
	if noRoom, is := errors.AsType[*placement.NoRoomError](err); is {
		return fmt.Errorf("%d copies do not fit on %d nodes. For Pod %s of copy %d, %w. Give more or larger nodes, or fewer copies",
			p.Copies, len(p.fleet), noRoom.Pod.Name, noRoom.Copy, err)
	}
	if err != nil {
		return err
	}
	for i, pod := range planned {
		pod.nodes = nodes[i]
	}
	return nil
}

// isPinned reports whether a pod's node was not the scheduler's choice.
func isPinned(pod *v1.Pod) bool {
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String() {
		return true
	}
	// The scheduler's binding leaves no trace in the managed fields.
	for _, entry := range pod.ManagedFields {
		if entry.Subresource == "" && strings.Contains(entry.FieldsV1.GetRawString(), `"f:nodeName"`) {
			return true
		}
	}
	return false
}

func (p *plan) takePodAddresses() error {
	for i := range p.pods {
		planned := &p.pods[i]
		if pod := planned.original.(*v1.Pod); pod.Status.PodIP == "" || pod.Spec.HostNetwork {
			continue
		}
		for _, index := range planned.nodes {
			addresses, err := p.fleet[index].takePodAddresses()
			if err != nil {
				return err
			}
			planned.addresses = append(planned.addresses, addresses)
		}
	}
	return nil
}

// topologyLabels are those that the PodTopologyLabels admission plugin copies from a node to its pods.
var topologyLabels = []string{v1.LabelTopologyZone, v1.LabelTopologyRegion}

// labelsPods is false if the rehearsal shows that plugin to be off.
func (o *original) labelsPods() bool {
	nodes := map[string]*v1.Node{}
	for _, n := range o.nodes {
		nodes[n.Name] = n
	}
	for _, pod := range only[*v1.Pod](o.objects[PerCopy]) {
		for _, key := range topologyLabels {
			if n := nodes[pod.Spec.NodeName]; n != nil && n.Labels[key] != "" && pod.Labels[key] == "" {
				return false
			}
		}
	}
	return true
}

// copiesIn returns how many copies share the namespace of that number.
func (l *Load) copiesIn(namespace int) int {
	return (l.Copies - namespace + l.Namespaces - 1) / l.Namespaces
}

func isRunning(pod *v1.Pod) bool { return pod.Spec.NodeName != "" && !podutil.IsPodTerminal(pod) }
