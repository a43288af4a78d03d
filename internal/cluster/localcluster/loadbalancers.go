package localcluster

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/loadbalancer"
)

// serveLoadBalancers gives out addresses until the cluster stops, if the configuration asks for that.
func (c *Cluster) serveLoadBalancers() error {
	if !c.config.LoadBalancers {
		return nil
	}
	config := c.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.watching)
	c.stopLoadBalancers = cancel
	go func() {
		err := loadbalancer.Run(ctx, client)
		if err != nil {
			c.report(err)
		}
	}()
	return nil
}
