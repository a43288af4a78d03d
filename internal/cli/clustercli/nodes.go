package clustercli

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// awaitNodes shows the nodes becoming Ready. Some may never be, since a fault
// outlasts a restart, so it also returns when their number has stopped growing.
func (u *up) awaitNodes(ctx context.Context, cluster *localcluster.Cluster, plan *nodePlan) error {
	const reportEvery = 2 * time.Second

	config := cluster.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer cancel()
	nodes := coreinformers.NewNodeInformer(client, 0, nil)
	leases := coordinationinformers.NewLeaseInformer(client, corev1.NamespaceNodeLease, 0, nil)
	go nodes.RunWithContext(ctx)
	go leases.RunWithContext(ctx)

	wanted := plan.Nodes()
	var groups []string
	var longestBoot time.Duration
	for _, group := range plan.Groups {
		groups = append(groups, group.Shape.Group)
		longestBoot = max(longestBoot, group.Profile.MaxBootDelay)
	}
	patience := 30*time.Second + longestBoot
	// A count costs little for a small cluster, whose whole start is short.
	ticker := time.NewTicker(10*time.Millisecond + time.Duration(min(wanted, 900))*100*time.Microsecond)
	defer ticker.Stop()
	for most, grew, reported := 0, time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case death := <-cluster.Died():
			return death
		case <-ticker.C:
		}
		ready := countReady(nodes.GetStore(), leases.GetStore(), groups, u.began)
		if ready > most {
			most, grew = ready, time.Now()
		}
		switch {
		case ready >= wanted:
			u.progress("%d of %d nodes are Ready", ready, ready)
			return nil
		case time.Since(grew) > patience:
			u.progress("only %d of %d nodes are Ready; the command \"status\" shows faults in force, and the simulator's log is %s",
				ready, wanted, quote(cluster.LogFile(localcluster.Simulator)))
			return nil
		case time.Since(reported) > reportEvery && grew.After(reported):
			u.progress("%d of %d nodes are Ready", ready, wanted)
			reported = time.Now()
		}
	}
}

// countReady asks for a heartbeat too, because a resumed cluster's nodes still
// say Ready from its last run.
func countReady(nodes, leases cache.Store, groups []string, since time.Time) (count int) {
	for _, object := range nodes.List() {
		node := object.(*corev1.Node)
		object, _, _ = leases.GetByKey(corev1.NamespaceNodeLease + "/" + node.Name)
		lease, ok := object.(*coordinationv1.Lease)
		if ok && lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(since) &&
			slices.Contains(groups, node.Labels[nodespec.GroupLabel]) && slices.ContainsFunc(node.Status.Conditions, isReady) {
			count++
		}
	}
	return count
}

func isReady(condition corev1.NodeCondition) bool {
	return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
}
