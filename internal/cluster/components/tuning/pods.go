package tuning

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/lru"
)

// siblings are the pods that one controller makes from one template.
type siblings struct{ namespace, generateName string }

// shared is what siblings need only one copy of.
type shared struct {
	namespace string
	labels    map[string]string
}

// recentSiblings bounds what is remembered of pods that are long gone.
const recentSiblings = 4096

// CompactPods returns a transform for the scheduler's informer. Like upstream's, it drops the
// managed fields. It also gives siblings one copy of their namespace and of equal labels.
//
// To spread a pod, the scheduler reads those two of every pod in the cluster. With a copy
// for each pod, that is several misses of the CPU's cache for each, and nearly half of its time.
// Nobody may change an object of an informer, so nobody can tell that they are shared.
func CompactPods() cache.TransformFunc {
	recent := lru.New(recentSiblings)
	return func(object any) (any, error) {
		pod, ok := object.(*v1.Pod)
		if !ok {
			return object, nil
		}
		pod.ManagedFields = nil
		key := siblings{pod.Namespace, pod.GenerateName}
		found, known := recent.Get(key)
		if !known {
			recent.Add(key, shared{pod.Namespace, pod.Labels})
			return pod, nil
		}
		first := found.(shared)
		pod.Namespace = first.namespace
		if maps.Equal(pod.Labels, first.labels) {
			pod.Labels = first.labels
		}
		return pod, nil
	}
}
