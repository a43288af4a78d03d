package preload

import (
	"context"
	"crypto/rand"
	"strings"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/kubeletsim/kubeletsim/internal/cluster/loadbalancer"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
)

// stamping is the making of one copy. Stencils see to its names and UIDs; here is all that depends on where its pods are.
type stamping struct {
	*press
	number, namespace int
	values            values
	objects           []runtime.Object
	bound             map[types.UID]boundPod
	// claimNodes holds the node of each claim's pod.
	claimNodes map[types.NamespacedName]*node
}

type boundPod struct {
	*v1.Pod
	node *node
}

// stampCopy returns a copy's objects, and those that it shares with later copies.
func (w *press) stampCopy(number int) ([]runtime.Object, error) {
	c := &stamping{
		press:      w,
		number:     number,
		namespace:  number % w.Namespaces,
		bound:      map[types.UID]boundPod{},
		claimNodes: map[types.NamespacedName]*node{},
	}
	c.values = w.ids.of(number, c.namespace)
	for scope, due := range [...]bool{Once: number == 0, PerNamespace: number < w.Namespaces, PerCopy: true} {
		for _, s := range w.stencils[scope] {
			if due {
				c.objects = append(c.objects, s.stamp(c.values))
			}
		}
	}
	stamped := c.objects
	for _, planned := range w.pods {
		c.stampPod(planned)
	}
	for _, object := range stamped {
		if err := c.complete(object); err != nil {
			return nil, err
		}
	}
	endpointSlices := only[*discoveryv1.EndpointSlice](stamped)
	for _, service := range only[*v1.Service](stamped) {
		c.hint(service, endpointSlices)
	}
	return c.objects, nil
}

func (c *stamping) stampPod(planned plannedPod) {
	pod := planned.stamp(c.values).(*v1.Pod)
	c.objects = append(c.objects, pod)
	if planned.nodes == nil {
		return
	}
	n := c.fleet[planned.nodes[c.number]]
	addresses := podAddresses{n.at.InternalIP, n.at.SecondIP}
	if planned.addresses != nil {
		addresses = planned.addresses[c.number]
	}
	c.bind(pod, n, addresses)
	renewContainers(&pod.Status)
	n.grantDevices(pod)
	for i := range planned.images {
		n.images.Add(&planned.images[i])
	}
	for _, volume := range planned.volumes {
		if attachment := n.attach(volume, c.values); attachment != nil {
			c.objects = append(c.objects, attachment)
		}
	}
	for _, claim := range claimsOf(pod) {
		key := types.NamespacedName{Namespace: pod.Namespace, Name: claim}
		if isRunning(pod) || c.claimNodes[key] == nil {
			c.claimNodes[key] = n
		}
	}
	if pod.Status.Phase == v1.PodRunning && pod.Spec.RestartPolicy == v1.RestartPolicyAlways {
		c.witness = &types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	}
}

// bind moves a pod from its node in the rehearsal to another.
func (c *stamping) bind(pod *v1.Pod, n *node, addresses podAddresses) {
	c.bound[pod.UID] = boundPod{pod, n}
	pod.Spec.NodeName = n.Name
	for _, key := range topologyLabels {
		if !c.labelsPods {
			break
		}
		delete(pod.Labels, key)
		if value, has := n.Labels[key]; has {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
		}
	}
	status := &pod.Status
	status.HostIP = n.at.InternalIP.String()
	status.HostIPs = []v1.HostIP{{IP: status.HostIP}}
	if n.at.SecondIP.IsValid() {
		status.HostIPs = append(status.HostIPs, v1.HostIP{IP: n.at.SecondIP.String()})
	}
	if status.PodIP == "" {
		return
	}
	old := status.PodIPs
	status.PodIPs = nil
	for i, address := range addresses {
		if !address.IsValid() {
			break
		}
		text := address.String()
		status.PodIPs = append(status.PodIPs, v1.PodIP{IP: text})
		// The managed fields know the list of addresses by its entries.
		if i < len(old) {
			replaceInManagedFields(pod, `\"`+old[i].IP+`\"`, `\"`+text+`\"`)
		}
	}
	status.PodIP = status.PodIPs[0].IP
}

func replaceInManagedFields(object metav1.Object, old, text string) {
	for _, entry := range object.GetManagedFields() {
		if fields := entry.FieldsV1.GetRawString(); strings.Contains(fields, old) {
			entry.FieldsV1.SetRawString(strings.ReplaceAll(fields, old, text))
		}
	}
}

// renewContainers gives each container an ID of its own. It drops the memo that
// an ID may hold, which is about the inputs of the original.
func renewContainers(status *v1.PodStatus) {
	for _, list := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range list {
			c := &list[i]
			current := c.ContainerID
			if current != "" {
				c.ContainerID = newContainerID()
			}
			for _, ended := range []*v1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
				switch {
				case ended == nil || ended.ContainerID == "":
				case ended.ContainerID == current:
					ended.ContainerID = c.ContainerID
				default:
					ended.ContainerID = newContainerID()
				}
			}
		}
	}
}

func newContainerID() string {
	var id fakeruntime.ID
	_, _ = rand.Read(id[:]) // It never fails.
	return id.String()
}

// complete recomputes what an object derives from the copy's pods, or from the new cluster.
func (c *stamping) complete(object runtime.Object) error {
	switch o := object.(type) {
	case *v1.Service:
		if c.number > 0 {
			if err := c.services.renumber(o); err != nil {
				return err
			}
			loadbalancer.Renumber(o)
		}
		for _, reservation := range c.services.reservations(o) {
			c.objects = append(c.objects, reservation)
		}
	case *discoveryv1.EndpointSlice:
		c.pointSlice(o)
	case *v1.Endpoints: //nolint:staticcheck // The controller still makes them.
		c.pointEndpoints(o)
	case *v1.PersistentVolumeClaim:
		node, used := c.claimNodes[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}]
		if used && metav1.HasAnnotation(o.ObjectMeta, volumehelper.AnnSelectedNode) {
			o.Annotations[volumehelper.AnnSelectedNode] = node.Name
		}
	case *v1.PersistentVolume:
		c.moveVolume(o)
	case *v1.ResourceQuota:
		o.Status.Used = usageOf(o, c.copiesIn(c.namespace))
	case *v1.ConfigMap:
		if o.Name == rootCAName {
			o.Data = map[string]string{v1.ServiceAccountRootCAKey: string(c.rootCA)}
		}
	case *v1.Secret:
		if o.Type == v1.SecretTypeServiceAccountToken && len(o.Data[v1.ServiceAccountTokenKey]) > 0 {
			return c.sign(o)
		}
	}
	return nil
}

// sign gives a ServiceAccount's Secret a token that the new cluster accepts.
func (c *stamping) sign(secret *v1.Secret) error {
	account := v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: secret.Namespace,
		Name:      secret.Annotations[v1.ServiceAccountNameKey],
		UID:       types.UID(secret.Annotations[v1.ServiceAccountUIDKey]),
	}}
	public, private := serviceaccount.LegacyClaims(account, *secret)
	token, err := c.signer.GenerateToken(context.Background(), public, private)
	secret.Data[v1.ServiceAccountTokenKey] = []byte(token)
	secret.Data[v1.ServiceAccountRootCAKey] = c.rootCA
	secret.Data[v1.ServiceAccountNamespaceKey] = []byte(secret.Namespace)
	return err
}
