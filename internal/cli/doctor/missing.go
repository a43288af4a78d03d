package doctor

import (
	"context"
	"regexp"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// notFound matches what a kubelet says of a missing object from which a container takes variables.
var notFound = regexp.MustCompile(`^(secret|configmap) "([^"]+)" not found`)

// keyNotFound matches what it says of a missing key.
var keyNotFound = regexp.MustCompile(`^couldn't find key (\S+) in (Secret|ConfigMap) [^/]+/(\S+)`)

// missingObject returns a Secret or ConfigMap for which a pod waits, as "secret/NAME", or a key of one, or "". message is that of its waiting container.
func (e *exam) missingObject(ctx context.Context, pod *v1.Pod, message string) string {
	if match := notFound.FindStringSubmatch(message); match != nil {
		return match[1] + "/" + match[2]
	}
	if match := keyNotFound.FindStringSubmatch(message); match != nil {
		return "key " + match[1] + " of " + strings.ToLower(match[2]) + "/" + match[3]
	}
	// A missing volume shows in no status, but a pod that has a sandbox has all its volumes.
	if pod.Status.Phase != v1.PodPending || conditionOf(pod, v1.PodReadyToStartContainers).Status != v1.ConditionFalse || e.young(pod) {
		return ""
	}
	template := (&podspec.Converter{}).Convert(pod.DeepCopy()).Template
	for _, volume := range template.Volumes {
		for _, source := range volume.Projections {
			kind, name := requiredObject(source)
			if name == "" || name == podspec.RootCA || template.Assumes(template.Ref(kind, name)) {
				continue
			}
			if e.lacks(ctx, kind, pod.Namespace, name) {
				return kind.String() + "/" + name
			}
		}
	}
	return ""
}

// requiredObject returns no name for a source that needs no Secret or ConfigMap.
func requiredObject(source v1.VolumeProjection) (podspec.RefKind, string) {
	switch {
	case source.Secret != nil && !ptr.Deref(source.Secret.Optional, false):
		return podspec.Secret, source.Secret.Name
	case source.ConfigMap != nil && !ptr.Deref(source.ConfigMap.Optional, false):
		return podspec.ConfigMap, source.ConfigMap.Name
	}
	return 0, ""
}

// lacks is false also if the object cannot be read. The pod is then reported with the way to its events.
func (e *exam) lacks(ctx context.Context, kind podspec.RefKind, namespace, name string) bool {
	key := kind.String() + " " + namespace + "/" + name
	lacking, known := e.pods.lacking[key]
	if known {
		return lacking
	}
	// Only the metadata is asked for, so that no secret value comes here.
	err := e.Typed().CoreV1().RESTClient().Get().Namespace(namespace).Resource(kind.String()+"s").Name(name).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g="+metav1.GroupName+";v=v1,application/json").Do(ctx).Error()
	e.pods.lacking[key] = apierrors.IsNotFound(err)
	return e.pods.lacking[key]
}

// assume says how to let a pod start without an object.
func assume(pod *v1.Pod) string {
	return "Make it yourself, or have it taken to exist by this annotation, on the pod's template or in a rule: " +
		kubectl(pod, "annotate") + " " + behavior.Prefix + "assume-objects=true"
}
