package kubeletsim_test

import (
	"context"
	"log"
	"os"
	"time"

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
}
