package simcluster

import (
	"errors"
	"sync"
	_ "time/tzdata" // for the time zones of CronJobs

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsv1 "k8s.io/kubernetes/pkg/apis/apps/v1"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	"k8s.io/kubernetes/pkg/apis/batch"
	batchv1 "k8s.io/kubernetes/pkg/apis/batch/v1"
	batchvalidation "k8s.io/kubernetes/pkg/apis/batch/validation"
	"k8s.io/kubernetes/pkg/apis/core"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/capabilities"
)

// workloadScheme knows the defaults and the internal types of the kinds that make pods.
var workloadScheme = sync.OnceValues(func() (*runtime.Scheme, error) {
	s := runtime.NewScheme()
	return s, errors.Join(core.AddToScheme(s), corev1.AddToScheme(s), apps.AddToScheme(s), appsv1.AddToScheme(s), batch.AddToScheme(s), batchv1.AddToScheme(s))
})

// ValidateWorkload returns why the API server would refuse to create an object that makes pods, or nil.
// Of a custom resource it checks only the metadata, and so of a Pod, which CreatePod checks in full.
func ValidateWorkload(in runtime.Object) error {
	object := in.DeepCopyObject()
	metadata := object.(metav1.Object)
	if metadata.GetName() == "" && metadata.GetGenerateName() != "" {
		metadata.SetName(names.SimpleNameGenerator.GenerateName(metadata.GetGenerateName()))
	}
	if metadata.GetNamespace() == "" {
		metadata.SetNamespace(metav1.NamespaceDefault)
	}
	mistakes := metavalidation.ValidateObjectMetaAccessor(metadata, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	scheme, err := workloadScheme()
	if err != nil {
		return err
	}
	kind := object.GetObjectKind().GroupVersionKind()
	if len(mistakes) > 0 || !scheme.Recognizes(kind) {
		return mistakes.ToAggregate()
	}
	scheme.Default(object)
	internal, err := scheme.ConvertToVersion(object, schema.GroupVersion{Group: kind.Group, Version: runtime.APIVersionInternal})
	if err != nil {
		return err
	}
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
	return validateCreate(internal).ToAggregate()
}

// validateCreate calls what each kind's strategy does. The strategies themselves would link much of an API server.
func validateCreate(object runtime.Object) field.ErrorList {
	prepare := func(template *core.PodTemplateSpec) validation.PodValidationOptions {
		podutil.DropDisabledTemplateFields(template, nil)
		return podutil.GetValidationOptionsFromPodTemplate(template, nil)
	}
	switch o := object.(type) {
	case *core.PodTemplate:
		return validation.ValidatePodTemplate(o, prepare(&o.Template))
	case *core.ReplicationController:
		return validation.ValidateReplicationController(o, prepare(o.Spec.Template))
	case *apps.Deployment:
		return appsvalidation.ValidateDeployment(o, prepare(&o.Spec.Template))
	case *apps.ReplicaSet:
		return appsvalidation.ValidateReplicaSet(o, prepare(&o.Spec.Template))
	case *apps.DaemonSet:
		return appsvalidation.ValidateDaemonSet(o, prepare(&o.Spec.Template))
	case *apps.StatefulSet:
		return appsvalidation.ValidateStatefulSet(o, appsvalidation.StatefulSetValidationOptions{}, prepare(&o.Spec.Template))
	case *batch.CronJob:
		return batchvalidation.ValidateCronJobCreate(o, prepare(&o.Spec.JobTemplate.Spec.Template))
	case *batch.Job:
		generateSelector(o)
		return batchvalidation.ValidateJobCreate(o, batchvalidation.JobValidationOptions{PodValidationOptions: prepare(&o.Spec.Template)})
	}
	return nil
}

// generateSelector gives a Job that has no selector one, as the API server does. A Job that was read from a cluster keeps its own.
func generateSelector(job *batch.Job) {
	if job.Spec.Selector != nil || job.Spec.ManualSelector != nil && *job.Spec.ManualSelector {
		return
	}
	// The name has to fit in this label.
	metav1.SetMetaDataLabel(&job.Spec.Template.ObjectMeta, batch.JobNameLabel, job.Name)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batch.JobNameLabel: job.Name}}
	job.Spec.ManualSelector = new(true)
}
