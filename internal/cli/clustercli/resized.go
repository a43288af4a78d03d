package clustercli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// resizedFlag begins the entry "--resized=GROUP=N" among a cluster's remembered flags. Nobody types it.
// It stands among them since it lasts exactly as long: into snapshots, and until a start with --nodes or --config.
const resizedFlag = "--resized="

func isResizedFlag(flag string) bool { return strings.HasPrefix(flag, resizedFlag) }

// applySizes gives the groups that make Nodes the sizes that remembered flags hold.
func applySizes(c *config.Config, flags []string) {
	for _, flag := range flags {
		name, number, _ := strings.Cut(strings.TrimPrefix(flag, resizedFlag), "=")
		nodes, err := strconv.Atoi(number)
		group := slices.IndexFunc(c.Groups, func(g config.Group) bool { return g.Name == name && g.Nodes > 0 })
		if isResizedFlag(flag) && err == nil && group >= 0 {
			c.Groups[group].Nodes = nodes
		}
	}
}

// rememberSizes stores each resize that one of the plan's groups accepts, until stop is called.
func (u *up) rememberSizes(ctx context.Context, cluster *localcluster.Cluster, plan *nodePlan) (stop func(), _ error) {
	client, err := kubernetes.NewForConfig(cluster.RESTConfig())
	if err != nil {
		return nil, err
	}
	flags := slices.Clone(plan.Flags)
	// done also holds the requests that an earlier run of the cluster has left behind.
	done := map[string]bool{}
	note := func(object any, leftBehind bool) {
		node := nodespec.Convert(object.(*corev1.Node), nil)
		resize, group := node.Resize, node.Owner.Group
		if resize == nil || done[resize.ID] || !resize.Answered && !leftBehind {
			return
		}
		done[resize.ID] = true
		if leftBehind || resize.Refusal != "" || !slices.ContainsFunc(plan.Groups, func(g config.ResolvedGroup) bool { return g.Shape.Group == group }) {
			return
		}
		prefix := resizedFlag + group + "="
		flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasPrefix(flag, prefix) })
		flags = append(flags, fmt.Sprint(prefix, resize.Nodes))
		err := cluster.Remember(flags)
		if err != nil {
			u.progress("cannot remember the new size of group %s: %v; give it to the next start with --nodes", group, err)
		}
	}
	informer := coreinformers.NewFilteredNodeInformer(client, 0, nil, func(options *metav1.ListOptions) { options.LabelSelector = nodespec.ResizeKey })
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{AddFunc: note, UpdateFunc: func(_, object any) { note(object, false) }})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	var watching sync.WaitGroup
	watching.Go(func() { informer.RunWithContext(ctx) })
	stop = func() {
		cancel()
		watching.Wait()
	}
	select {
	case <-informer.HasSyncedChecker().Done():
		return stop, nil
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-cluster.Died():
	}
	stop()
	return nil, err
}
