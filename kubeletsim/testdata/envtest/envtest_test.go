// TestFromAnotherModule runs this in a module of its own.
package user

import (
	"context"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

func TestAPodRunsAndGoes(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	environment := &envtest.Environment{}
	config, err := environment.Start()
	must(err)
	// The test's context ends first, and the simulator with it.
	t.Cleanup(func() { must(environment.Stop()) })

	simulator, err := kubeletsim.New(config, kubeletsim.Config{})
	must(err)
	go simulator.Run(t.Context())
	must(simulator.WaitReady(t.Context()))

	api, err := client.New(config, client.Options{})
	must(err)
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec:       v1.PodSpec{NodeName: "sim-0", Containers: []v1.Container{{Name: "web", Image: "nginx"}}},
	}
	await := func(done func(error) bool) {
		t.Helper()
		must(wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			return done(api.Get(ctx, client.ObjectKeyFromObject(pod), pod)), nil
		}))
	}
	must(api.Create(t.Context(), pod))
	await(func(error) bool { return pod.Status.Phase == v1.PodRunning })
	must(api.Delete(t.Context(), pod))
	await(func(err error) bool { return err != nil && client.IgnoreNotFound(err) == nil })
	must(simulator.Inject(t.Context(), kubeletsim.Fault{Kind: kubeletsim.NotReady}, "sim-0"))
	if stats := simulator.Stats(); stats.FaultyNodes != 1 || stats.Lanes["statuses"].Requests == 0 {
		t.Errorf("the counters are %+v", stats)
	}
}
