// TestAClusterFromOtherModules runs this in a module of its own.
package user

import (
	"context"
	"os"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kubeletsim/kubeletsim/kubeletsim/clustertest"
)

func TestMain(m *testing.M) {
	os.Exit(clustertest.Main(m, clustertest.Options{Args: []string{"--run-time=1s"}}))
}

// Each step needs a part that envtest alone lacks: the Job controller, the scheduler, a kubelet, and the garbage collector.
func TestAJobCompletesAndIsCollected(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	environment := &envtest.Environment{UseExistingCluster: ptr.To(true)}
	config, err := environment.Start()
	must(err)
	t.Cleanup(func() { must(environment.Stop()) })
	api, err := client.New(config, client.Options{})
	must(err)
	awaitPods := func(done func([]v1.Pod) bool) {
		t.Helper()
		must(wait.PollUntilContextTimeout(t.Context(), 250*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
			var pods v1.PodList
			err := api.List(ctx, &pods)
			return done(pods.Items), err
		}))
	}

	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "report"}}
	job.Spec.Template.Spec = v1.PodSpec{RestartPolicy: v1.RestartPolicyNever, Containers: []v1.Container{{Name: "main", Image: "example.com/report"}}}
	must(api.Create(t.Context(), job))
	awaitPods(func(pods []v1.Pod) bool { return len(pods) == 1 && pods[0].Status.Phase == v1.PodSucceeded })
	must(api.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	awaitPods(func(pods []v1.Pod) bool { return len(pods) == 0 })
}
