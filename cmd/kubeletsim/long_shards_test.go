//go:build long

package main_test

import (
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// The shard races the node controller's clock, so a busy machine can fail this.
func TestAShardIsBackBeforeTheNodeControllerNotices(t *testing.T) {
	const grace = 30 * time.Second
	w := newWorldOn(t, "sim", testcluster.Options{Args: map[localcluster.Component][]string{
		localcluster.ControllerManager: {"--node-monitor-grace-period=" + grace.String(), "--node-monitor-period=1s"},
	}})
	// By then the node controller has judged each node that the dead process ran.
	killAShard(w, grace+3*time.Second)
}
