package simcluster

import (
	"cmp"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	scheduling "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// admit returns a new pod as the API server would store it.
func admit(in *v1.Pod) (*v1.Pod, error) {
	pod := &v1.Pod{Spec: *in.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: in.Namespace, Name: in.Name, Labels: in.Labels, Annotations: in.Annotations, Finalizers: in.Finalizers, Generation: 1,
		OwnerReferences: in.OwnerReferences,
	}}
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, "default")
	mountToken(&pod.Spec)
	for _, class := range scheduling.SystemPriorityClasses() {
		if class.Name == pod.Spec.PriorityClassName {
			pod.Spec.Priority = &class.Value
		}
	}
	corev1.SetObjectDefaults_Pod(pod)

	var internal core.Pod
	if err := corev1.Convert_v1_Pod_To_core_Pod(pod, &internal, nil); err != nil {
		return nil, err
	}
	podutil.DefaultPodLevelResources(&internal)
	if err := corev1.Convert_core_Pod_To_v1_Pod(&internal, pod, nil); err != nil {
		return nil, err
	}
	pod.Status = v1.PodStatus{Phase: v1.PodPending, QOSClass: qos.ComputePodQOS(pod)}

	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
	options := podutil.GetValidationOptionsFromPodSpecAndMeta(&internal.Spec, nil, &internal.ObjectMeta, nil)
	options.ResourceIsPod = true
	return pod, validation.ValidatePodCreate(&internal, options).ToAggregate()
}

// mountToken adds the service account's volume, whose mounting is part of every pod's start.
func mountToken(spec *v1.PodSpec) {
	const name, path = "kube-api-access-token", "/var/run/secrets/kubernetes.io/serviceaccount"
	if wanted := spec.AutomountServiceAccountToken; wanted != nil && !*wanted {
		return
	}
	spec.Volumes = append(spec.Volumes, v1.Volume{Name: name, VolumeSource: v1.VolumeSource{Projected: &v1.ProjectedVolumeSource{
		Sources: []v1.VolumeProjection{
			{ServiceAccountToken: &v1.ServiceAccountTokenProjection{Path: "token"}},
			{ConfigMap: &v1.ConfigMapProjection{
				LocalObjectReference: v1.LocalObjectReference{Name: podspec.RootCA}, Items: []v1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &v1.DownwardAPIProjection{
				Items: []v1.DownwardAPIVolumeFile{{Path: "namespace", FieldRef: &v1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
			}},
		},
	}}})
	for _, list := range [][]v1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			if c := &list[i]; !slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.MountPath == path }) {
				c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: name, MountPath: path, ReadOnly: true})
			}
		}
	}
}

// validateStatusUpdate returns why the API server would refuse a write of a pod's status, or nil.
func validateStatusUpdate(before, after *v1.Pod) error {
	var old, next core.Pod
	err := errors.Join(corev1.Convert_v1_Pod_To_core_Pod(before, &old, nil), corev1.Convert_v1_Pod_To_core_Pod(after, &next, nil))
	if err != nil {
		return err
	}
	next.ObjectMeta = old.ObjectMeta
	options := podutil.GetValidationOptionsFromPodSpecAndMeta(&next.Spec, &old.Spec, &next.ObjectMeta, &old.ObjectMeta)
	return validation.ValidatePodStatusUpdate(&next, &old, options).ToAggregate()
}
