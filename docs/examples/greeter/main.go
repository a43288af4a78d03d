// Command greeter is a small controller, as an example of one that "kubeletsim-cluster scale" can test.
// It writes each Greeting's message into its status. test.yaml is its test.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	_ "net/http/pprof" // for the profiles
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-base/metrics/legacyregistry"
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // for the metrics of the client and the queue
)

var greetings = schema.GroupVersionResource{Group: "example.kubeletsim.dev", Version: "v1", Resource: "greetings"}

type controller struct {
	api   dynamic.NamespaceableResourceInterface
	cache cache.Store
	queue workqueue.TypedRateLimitingInterface[string]
}

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "where to serve /metrics and /debug/pprof/")
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	client := dynamic.NewForConfigOrDie(config)
	informer := dynamicinformer.NewDynamicSharedInformerFactory(client, 0).ForResource(greetings).Informer()
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(workqueue.DefaultTypedControllerRateLimiter[string](), workqueue.TypedRateLimitingQueueConfig[string]{Name: "greetings"})
	c := &controller{api: client.Resource(greetings), cache: informer.GetStore(), queue: queue}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: c.enqueue, UpdateFunc: func(_, object any) { c.enqueue(object) }})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	go informer.RunWithContext(ctx)
	go c.work(ctx)
	http.Handle("/metrics", legacyregistry.Handler())
	log.Fatal(http.ListenAndServe(*address, nil))
}

func (c *controller) enqueue(object any) {
	c.queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String())
}

func (c *controller) work(ctx context.Context) {
	for {
		key, _ := c.queue.Get()
		err := c.sync(ctx, key)
		if err == nil || apierrors.IsNotFound(err) {
			c.queue.Forget(key)
		} else {
			c.queue.AddRateLimited(key)
		}
		c.queue.Done(key)
	}
}

func (c *controller) sync(ctx context.Context, key string) error {
	cached, exists, err := c.cache.GetByKey(key)
	if !exists {
		return err
	}
	greeting := cached.(*unstructured.Unstructured).DeepCopy()
	who, _, _ := unstructured.NestedString(greeting.Object, "spec", "who")
	shown, _, _ := unstructured.NestedString(greeting.Object, "status", "message")
	message := fmt.Sprintf("Hello, %s", who)
	if shown == message {
		return nil
	}
	greeting.Object["status"] = map[string]any{"message": message}
	_, err = c.api.Namespace(greeting.GetNamespace()).UpdateStatus(ctx, greeting, metav1.UpdateOptions{})
	return err
}
