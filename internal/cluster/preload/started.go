package preload

import (
	"context"
	"fmt"
	"math"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
)

func clientOf(cluster *localcluster.Cluster) (*kubernetes.Clientset, error) {
	config := cluster.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}

// awaitSimulator keeps the controllers back until what they would hold against the copies has passed.
func (l *Load) awaitSimulator(ctx context.Context, cluster *localcluster.Cluster) error {
	client, err := clientOf(cluster)
	if err != nil {
		return err
	}
	// Once the controllers load their caches, a first heartbeat could come too late.
	err = l.countDown(ctx, cluster, "nodes have yet to send a heartbeat", func(ctx context.Context) (int, error) {
		leases, err := client.CoordinationV1().Leases(v1.NamespaceNodeLease).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return 0, err
		}
		silent := l.nodes()
		for _, lease := range leases.Items {
			if lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(l.writtenAt) {
				silent--
			}
		}
		return silent, nil
	})
	// An autoscaler that finds no metrics says so in its status.
	if err == nil && l.Manifest.hasKind("HorizontalPodAutoscaler") {
		return l.awaitPods(ctx, cluster, client)
	}
	return err
}

// awaitPods returns when the simulator has taken the pods back. It writes
// nothing for them, but it has metrics of a pod only once it has listed them all.
func (l *Load) awaitPods(ctx context.Context, cluster *localcluster.Cluster, client kubernetes.Interface) error {
	if l.witness == nil || !cluster.ServesMetrics() {
		return nil
	}
	return l.countDown(ctx, cluster, "simulator has yet to take its pods back", func(ctx context.Context) (int, error) {
		request := client.Discovery().RESTClient().Get().AbsPath(metricsapi.Path, "namespaces", l.witness.Namespace, "pods", l.witness.Name)
		if request.Do(ctx).Error() != nil {
			return 1, nil
		}
		return 0, nil
	})
}

// AwaitQuiet returns when the simulator runs the pods, and the controller
// manager has looked at every object once. If that stalls, it says so and returns nil.
func (l *Load) AwaitQuiet(ctx context.Context, cluster *localcluster.Cluster) error {
	client, err := clientOf(cluster)
	if err != nil {
		return err
	}
	if err := l.awaitPods(ctx, cluster, client); err != nil {
		return err
	}
	url, httpClient := cluster.Endpoint(localcluster.ControllerManager)
	manager := scrape.Endpoint{URL: url, Client: httpClient}
	return l.countDown(ctx, cluster, "items are ahead of the controller manager", func(ctx context.Context) (int, error) {
		metrics, err := manager.Metrics(ctx, "workqueue_depth", "workqueue_adds_total")
		if err != nil {
			return 0, err
		}
		// Autoscalers go round for ever.
		queued := metrics.Sum("workqueue_depth", nil) - metrics.Sum("workqueue_depth", scrape.Where("name", "horizontalpodautoscaler"))
		// Queues are also empty before the caches fill. The garbage collector hears of every object, and does so last.
		const graph = "garbage_collector_graph_changes"
		if collectsGarbage(cluster) {
			queued += max(float64(l.objects)-metrics.Sum("workqueue_adds_total", scrape.Where("name", graph)), 0)
		}
		return int(queued), nil
	})
}

// collectsGarbage is false if the user has chosen the controllers, and so may have left that one out.
func collectsGarbage(cluster *localcluster.Cluster) bool {
	_, chosen := cluster.Argument(localcluster.ControllerManager, "controllers")
	return !chosen
}

// countDown waits until count returns 0. It gives up, with a report and no
// error, when the count has stopped falling: the cluster is whole all the same.
func (l *Load) countDown(ctx context.Context, cluster *localcluster.Cluster, what string, count func(context.Context) (int, error)) error {
	const reportEvery = 5 * time.Second
	patience := time.Minute + time.Duration(l.objects)*time.Millisecond
	least := math.MaxInt
	fell, reported := time.Now(), time.Now()
	for {
		began := time.Now()
		// A busy component may fail to answer, and is asked again.
		countCtx, cancel := context.WithTimeout(ctx, time.Minute)
		left, err := count(countCtx)
		cancel()
		if err == nil && left <= 0 {
			return nil
		}
		if err == nil && left < least {
			least = left
			fell = time.Now()
		}
		state := fmt.Sprintf("%d %s", left, what)
		if err != nil {
			state = err.Error()
		}
		if time.Since(fell) > patience {
			l.report("carrying on, though %s", state)
			return nil
		}
		if time.Since(reported) > reportEvery {
			l.report("%s", state)
			reported = time.Now()
		}
		if err := pauseIn(ctx, cluster, min(max(2*pollInterval, 10*time.Since(began)), 2*time.Second)); err != nil {
			return err
		}
	}
}
