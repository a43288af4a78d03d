package podspec

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
)

// JobKind says whether a pod belongs to something that waits for it to complete. Each kind says so more firmly than the one before.
type JobKind uint8

const (
	// NoJob is for all other pods.
	NoJob JobKind = iota
	// JobLike is an operator's batch work, such as a PyTorchJob, a Workflow or a Spark driver.
	JobLike
	// CustomJob is the kind Job of another API group, such as Volcano's.
	CustomJob
	// BatchJob is Kubernetes' own Job.
	BatchJob
)

func jobKindOf(pod *v1.Pod) JobKind {
	kind := NoJob
	if pod.Labels["spark-role"] == "driver" {
		kind = JobLike
	}
	for _, owner := range pod.OwnerReferences {
		switch {
		case owner.Kind == "Job" && strings.HasPrefix(owner.APIVersion, batchv1.GroupName+"/"):
			return BatchJob
		case owner.Kind == "Job":
			kind = CustomJob
		case strings.HasSuffix(owner.Kind, "Job"), owner.Kind == "Workflow", owner.Kind == "TaskRun":
			kind = max(kind, JobLike)
		}
	}
	// The label outlasts the reference when a Job is deleted without its pods.
	if pod.Labels[batchv1.JobNameLabel] != "" {
		return BatchJob
	}
	return kind
}
