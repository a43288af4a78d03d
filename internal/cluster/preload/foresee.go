package preload

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// worthWaiting is the longest run of a pod whose end the rehearsal waits for. A longer one is copied while it runs.
const worthWaiting = 2 * time.Minute

// runTimeOf foresees how long a pod runs, by running it on the simulated clock. It returns 0 if the end is not worth waiting for.
func (s *stage) runTimeOf(pod *v1.Pod, v view) time.Duration {
	workload := cmp.Or(pod.GenerateName, pod.Name)
	runTime, known := s.runTimes[workload]
	if !known {
		runTime = s.foresee(pod, v)
		s.runTimes[workload] = runTime
	}
	return runTime
}

func (s *stage) foresee(pod *v1.Pod, v view) time.Duration {
	own := s.load.groups[0]
	for _, g := range s.load.groups {
		if _, holds := g.Shape.Index(pod.Spec.NodeName); holds {
			own = g
		}
	}
	group := simcluster.Group(1, own.Profile, s.load.Simulator.Seed, func(string) {})
	group.Shape.Capacity = own.Shape.Capacity
	group.Shape.Platform = own.Shape.Platform
	group.Shape.Gates = own.Shape.Gates
	cluster := simcluster.New(simcluster.Config{Group: group, Rules: s.load.rules, AssumeObjects: true})
	for _, configMap := range only[*v1.ConfigMap](v) {
		cluster.SetObject(podspec.ConfigMap, configMap.Namespace, configMap.Name, podspec.ConfigMapObject(configMap))
	}
	for _, secret := range only[*v1.Secret](v) {
		cluster.SetObject(podspec.Secret, secret.Namespace, secret.Name, &podspec.Object{Data: secret.Data})
	}
	cluster.Run(time.Minute)

	pod = pod.DeepCopy()
	trial := &v1.Pod{Spec: pod.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences,
	}}
	trial.Spec.NodeName = group.Shape.Name(0)
	trial.Spec.NodeSelector = nil
	trial.Spec.Affinity = nil
	if cluster.CreatePod(trial) != nil {
		return worthWaiting // It uses a feature that only the real API server has turned on.
	}
	began := cluster.Now()
	if !cluster.RunUntil(worthWaiting, func() bool { return podutil.IsPodTerminal(cluster.Find(trial.Namespace, trial.Name)) }) {
		return 0
	}
	return cluster.Now().Sub(began)
}
