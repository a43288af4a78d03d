// Command operator keeps the pods of each Flock, and replaces one that has crashed. Its webhook refuses a Flock that is too large.
// It is written as for a real cluster, and knows nothing of kubeletsim.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	port := flag.Int("webhook-port", webhook.DefaultPort, "the port of the webhook")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	err := run(ctrl.SetupSignalHandler(), *port)
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, port int) error {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection: true, LeaderElectionID: "flock", LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"), LeaderElectionReleaseOnCancel: true,
		Metrics:       metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: os.Getenv("POD_IP"), Port: port}),
	})
	if err != nil {
		return err
	}
	manager.GetWebhookServer().Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(validate)})
	err = ctrl.NewControllerManagedBy(manager).For(newFlock()).Owns(&corev1.Pod{}).Complete(shepherd{manager.GetClient()})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

// newFlock spares this example the generated types.
func newFlock() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Flock"}}
}

func sizeOf(flock *unstructured.Unstructured) int64 {
	size, _, _ := unstructured.NestedInt64(flock.Object, "spec", "size") // The schema requires it.
	return size
}

func validate(_ context.Context, request admission.Request) admission.Response {
	const largest = 5
	flock := newFlock()
	err := flock.UnmarshalJSON(request.Object.Raw)
	if err != nil {
		return admission.Denied(err.Error())
	}
	if sizeOf(flock) > largest {
		return admission.Denied(fmt.Sprintf("a flock has at most %d pods", largest))
	}
	return admission.Allowed("")
}

type shepherd struct{ client.Client }

// Reconcile deletes the pods that have failed or are too many, makes those that are missing, and counts them in the status.
func (s shepherd) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	flock := newFlock()
	err := s.Get(ctx, request.NamespacedName, flock)
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	labels := client.MatchingLabels{"flock": flock.GetName()}
	var pods corev1.PodList
	err = s.List(ctx, &pods, client.InNamespace(request.Namespace), labels)
	if err != nil {
		return ctrl.Result{}, err
	}
	missing := map[string]bool{}
	for i := range sizeOf(flock) {
		missing[fmt.Sprintf("%s-%d", flock.GetName(), i)] = true
	}
	running := int64(0)
	for _, pod := range pods.Items {
		switch {
		case pod.Status.Phase == corev1.PodFailed, !missing[pod.Name]:
			ctrl.LoggerFrom(ctx).Info("Deleting a pod", "pod", pod.Name, "phase", pod.Status.Phase)
			err = s.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID})
			if client.IgnoreNotFound(err) != nil {
				return ctrl.Result{}, err
			}
		case pod.Status.Phase == corev1.PodRunning:
			running++
		}
		delete(missing, pod.Name)
	}
	for name := range missing {
		owner := metav1.NewControllerRef(flock, flock.GroupVersionKind())
		err = s.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{*owner}},
			Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "sheep", Image: "nginx"}}},
		})
		if client.IgnoreAlreadyExists(err) != nil {
			return ctrl.Result{}, err
		}
	}
	before := flock.DeepCopy()
	flock.Object["status"] = map[string]any{"running": running}
	return ctrl.Result{}, s.Status().Patch(ctx, flock, client.MergeFrom(before))
}
