package simcluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// serve answers one of the simulator's requests.
func (c *Cluster) serve(p *process, r request.Request) (result request.Result) {
	switch r := r.(type) {
	case *request.RenewLease:
		c.leases[r.Node] = c.now
		result.Version = 1
	case *request.PublishSlices:
		// The model has no scheduler, so nothing would read them.
	case *request.RemoveLease:
		delete(c.leases, r.Node)
	case *request.PodStatus:
		return c.onPod(r.Pod, r.IfVersion, func(pod *v1.Pod) error { return c.writeStatus(pod, r) })
	case *request.MarkPod:
		return c.onPod(r.Pod, r.IfVersion, func(pod *v1.Pod) error {
			body, err := patch.MarkPod(r)
			if err != nil {
				return err
			}
			return c.PatchPod(pod, body)
		})
	case *request.DeletePod:
		return c.onPod(r.Pod, 0, func(pod *v1.Pod) error {
			c.DeletePod(pod, new(int64))
			return nil
		})
	case *request.ListPods:
		for _, pod := range c.Pods() {
			if pod.Spec.NodeName == r.Node {
				result.Pods = append(result.Pods, p.convert(pod))
			}
		}
	case *request.LookUp:
		result.Object = c.lookUp(objectKey{r.Pod.Template.Refs[r.Ref].Kind, r.Pod.Namespace, r.Pod.RefName(r.Ref)})
	case request.Event:
		if c.Event != nil {
			c.Event(r.Event)
		}
	default:
		return c.serveNode(r)
	}
	return result
}

func (c *Cluster) onPod(want *podspec.Pod, ifVersion uint64, do func(*v1.Pod) error) request.Result {
	switch pod := c.Find(want.Namespace, want.Name); {
	case pod == nil:
		return request.Result{Outcome: request.Gone}
	case ifVersion != 0 && ifVersion != podspec.ParseVersion(pod.ResourceVersion):
		return request.Result{Outcome: request.Conflict}
	case pod.UID != want.UID, do(pod) != nil:
		return request.Result{Outcome: request.Refused}
	}
	if pod := c.Find(want.Namespace, want.Name); pod != nil {
		return request.Result{Version: podspec.ParseVersion(pod.ResourceVersion)}
	}
	return request.Result{}
}

// writeStatus has the effect of package patch's patch, at a fraction of its cost.
func (c *Cluster) writeStatus(pod *v1.Pod, r *request.PodStatus) error {
	status := r.Status
	next := *pod
	next.Status = *status.DeepCopy()
	next.Status.QOSClass, next.Status.ResourceClaimStatuses = pod.Status.QOSClass, pod.Status.ResourceClaimStatuses
	next.Status.ExtendedResourceClaimStatus = pod.Status.ExtendedResourceClaimStatus
	for _, other := range pod.Status.Conditions {
		switch {
		case slices.Contains(podstatus.OwnedConditions, other.Type):
		case slices.ContainsFunc(status.Conditions, func(own v1.PodCondition) bool { return own.Type == other.Type }):
		case other.Type == v1.DisruptionTarget && r.Pod.Rare().Disrupted:
			next.Status.Conditions = slices.Insert(next.Status.Conditions, 0, other)
		default:
			next.Status.Conditions = append(next.Status.Conditions, other)
		}
	}
	if c.Refused != nil {
		if err := validateStatusUpdate(pod, &next); err != nil {
			c.Refused(&next, err)
			return err
		}
	}
	c.storePod(&next)
	return nil
}

type objectKey struct {
	kind            podspec.RefKind
	namespace, name string
}

// SetObject makes or replaces something that pods can refer to.
func (c *Cluster) SetObject(kind podspec.RefKind, namespace, name string, o *podspec.Object) {
	c.objects[objectKey{kind, namespace, name}] = o
}

func (c *Cluster) lookUp(key objectKey) *podspec.Object {
	switch o := c.objects[key]; {
	case o != nil:
		return o
	case c.config.AssumeObjects, key.kind == podspec.ConfigMap && key.name == podspec.RootCA, key.kind == podspec.Token, key.kind == podspec.Services,
		key.kind == podspec.InlineVolume:
		return podspec.Assumed
	default:
		return podspec.MissingObject(key.kind, key.name)
	}
}

// stamp gives an object that is being written its new version, and a new one its identity.
func (c *Cluster) stamp(meta *metav1.ObjectMeta) {
	c.version++
	if meta.ResourceVersion = strconv.FormatUint(c.version, 10); meta.UID == "" {
		meta.UID, meta.CreationTimestamp = types.UID(nodespec.UUID(draw.Key(c.version))), c.timestamp()
	}
}

func (c *Cluster) timestamp() metav1.Time { return metav1.NewTime(c.now.Truncate().Std()) }

// patched applies a strategic merge patch to a copy of an object.
func patched[T any](object *T, patch []byte) (*T, error) {
	data, err := json.Marshal(object)
	if err == nil {
		data, err = strategicpatch.StrategicMergePatch(data, patch, object)
	}
	if err != nil {
		return nil, fmt.Errorf("applying %s: %w", patch, err)
	}
	out := new(T)
	return out, json.Unmarshal(data, out)
}
