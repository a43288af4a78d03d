// TestAClusterFromOtherModules runs this in modules of its own, with several versions of client-go.
package user

import (
	"context"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/kubeletsim/clustertest"
)

func TestAReplicaCrashesAndRecovers(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := clustertest.New(t, clustertest.Options{Nodes: 3})
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	must(err)

	labels := map[string]string{"app": "db"}
	_, err = appsclient.NewForConfigOrDie(config).StatefulSets("default").Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: v1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       v1.PodSpec{Containers: []v1.Container{{Name: "db", Image: "postgres"}}},
			},
		},
	}, metav1.CreateOptions{})
	must(err)
	pods := coreclient.NewForConfigOrDie(config).Pods("default")
	awaitReady := func(restarts int32) {
		t.Helper()
		must(wait.PollUntilContextTimeout(t.Context(), 250*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
			pod, err := pods.Get(ctx, "db-0", metav1.GetOptions{})
			if err != nil || len(pod.Status.ContainerStatuses) == 0 {
				return false, nil
			}
			container := pod.Status.ContainerStatuses[0]
			return container.Ready && container.RestartCount == restarts, nil
		}))
	}
	awaitReady(0)
	must(cluster.FaultPods(t.Context(), clustertest.PodFault{Kind: clustertest.Crash, ExitCode: 3}, "default", "db-0"))
	awaitReady(1)
}
