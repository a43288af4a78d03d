package kubeletsim_test

import (
	"context"
	"log"
	"os"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

func Example() {
	cluster, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := kubeletsim.New(cluster, kubeletsim.Config{Nodes: 3, Untainted: true})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _ = simulator.Run(ctx) }() // WaitReady returns its error too.
	if err := simulator.WaitReady(ctx); err != nil {
		log.Fatal(err)
	}

	// Now see what the controller under test does about this.
	if err := simulator.Inject(ctx, kubeletsim.Fault{Kind: kubeletsim.Partition, For: time.Minute}, "sim-0"); err != nil {
		log.Fatal(err)
	}
	log.Print(simulator.Stats().FaultyNodes, " node has a fault")
}

// envtest has no scheduler, so a test gives each pod its node.
func Example_envtest() {
	cluster, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")) // or that of envtest's Start
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := kubeletsim.New(cluster, kubeletsim.Config{
		Group: "test", Profile: kubeletsim.Lean,
		Rules: []kubeletsim.Rule{{LabelSelector: "app=backup", Set: map[string]string{"run-time": "100ms", "exit-code": "3"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- simulator.Run(ctx) }()
	defer func() {
		stop()
		// Stop the API server only after this.
		if err := <-ended; err != nil {
			log.Print(err)
		}
	}()

	pods := kubernetes.NewForConfigOrDie(cluster).CoreV1().Pods("default")
	pod, err := pods.Create(ctx, &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "backup", Labels: map[string]string{"app": "backup"}},
		Spec:       v1.PodSpec{NodeName: "test-0", RestartPolicy: v1.RestartPolicyNever, Containers: []v1.Container{{Name: "main", Image: "example.com/backup"}}},
	}, metav1.CreateOptions{})
	for err == nil && pod.Status.Phase != v1.PodFailed {
		time.Sleep(100 * time.Millisecond)
		pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
}
