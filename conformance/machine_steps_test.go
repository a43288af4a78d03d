package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
)

// await gives a kubelet several of its ten-second cycles.
func (r *machineRun) await(ctx context.Context, actual any) AsyncAssertion {
	return r.Eventually(ctx, actual).WithTimeout(time.Minute).WithPolling(500 * time.Millisecond)
}

func (r *machineRun) getNode(ctx context.Context) (*v1.Node, error) {
	return r.client.CoreV1().Nodes().Get(ctx, r.name, metav1.GetOptions{})
}

// awaitNode returns the Node once holds is true of it.
func (r *machineRun) awaitNode(ctx context.Context, holds func(*v1.Node) bool) (found *v1.Node) {
	r.await(ctx, func() (ok bool, err error) {
		found, err = r.getNode(ctx)
		return err == nil && holds(found), err
	}).Should(BeTrue())
	return found
}

func anyNode(*v1.Node) bool { return true }

func (r *machineRun) patchNode(ctx context.Context, patch string, subresource ...string) *v1.Node {
	patched, err := r.client.CoreV1().Nodes().Patch(ctx, r.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	r.Expect(err).NotTo(HaveOccurred())
	return patched
}

// fieldOf returns a field as JSON. Its path has a space between two steps, since a label's key has dots.
func (r *machineRun) fieldOf(node *v1.Node, path string) string {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(node)
	r.Expect(err).NotTo(HaveOccurred())
	value, _, err := unstructured.NestedFieldNoCopy(content, strings.Fields(path)...)
	r.Expect(err).NotTo(HaveOccurred())
	text, err := json.Marshal(value)
	r.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// awaitCycle returns the Node after the kubelet's next report, which it brings about by spoiling a field.
func (r *machineRun) awaitCycle(ctx context.Context) *v1.Node {
	r.patchNode(ctx, `{"status": {"nodeInfo": {"kernelVersion": "other"}}}`, "status")
	return r.awaitNode(ctx, func(n *v1.Node) bool { return n.Status.NodeInfo.KernelVersion != "other" })
}

func (r *machineRun) stopKubelet(ctx context.Context) {
	r.Expect(r.control(ctx, "stop")).To(Succeed())
	r.Expect(liveplay.Sleep(ctx, time.Second)).To(Succeed())
}

func (r *machineRun) startKubelet(ctx context.Context) {
	r.Expect(r.control(ctx, "start")).To(Succeed())
	r.Expect(r.awaitReady(ctx)).To(Succeed())
}

// parse makes an object, or a part of one, from YAML.
func parse[T any](r *machineRun, format string, args ...any) *T {
	object := new(T)
	r.Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), object)).To(Succeed())
	return object
}

// store is the part of a typed client that create needs.
type store[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// create makes an object. One that is in no namespace goes with the run's own.
func create[T metav1.Object](ctx context.Context, r *machineRun, in store[T], object T) T {
	created, err := in.Create(ctx, object, metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	if created.GetNamespace() == "" {
		r.cleanUps = append(r.cleanUps, func() error { return in.Delete(ctx, created.GetName(), metav1.DeleteOptions{}) })
	}
	return created
}

// bindPod makes a pod of one idle container on the node.
func (r *machineRun) bindPod(ctx context.Context, name string, changes ...func(*v1.Pod)) {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1.PodSpec{NodeName: r.name, Containers: []v1.Container{{Name: "app", Image: "registry.k8s.io/pause:3.10.2"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	create(ctx, r, r.client.CoreV1().Pods(r.namespace), pod)
}

// awaitPod returns a pod once holds is true of it.
func (r *machineRun) awaitPod(ctx context.Context, name string, holds func(*v1.Pod) bool) (found *v1.Pod) {
	r.await(ctx, func() (ok bool, err error) {
		found, err = r.client.CoreV1().Pods(r.namespace).Get(ctx, name, metav1.GetOptions{})
		return err == nil && holds(found), err
	}).Should(BeTrue(), func() string { return fmt.Sprintf("pod %s has %v", name, found.Status) })
	return found
}

func anyPod(*v1.Pod) bool { return true }

func runsOrFailed(p *v1.Pod) bool {
	return p.Status.Phase == v1.PodRunning || p.Status.Phase == v1.PodFailed
}

// startPod returns a pod of one idle container, once that runs or the pod has been refused.
func (r *machineRun) startPod(ctx context.Context, name string, changes ...func(*v1.Pod)) *v1.Pod {
	r.bindPod(ctx, name, changes...)
	return r.awaitPod(ctx, name, runsOrFailed)
}

// outcomeOf tells whether a pod was admitted, and if not, why.
func outcomeOf(p *v1.Pod) string {
	if p.Status.Reason == "" {
		return string(p.Status.Phase)
	}
	return fmt.Sprintf("%s %s: %s", p.Status.Phase, p.Status.Reason, p.Status.Message)
}

// syncPod has the kubelet do now what its periodic sync would do within a minute and a half.
func (r *machineRun) syncPod(ctx context.Context, name string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/touched": %q}}}`, lowerText())
	_, err := r.client.CoreV1().Pods(r.namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	r.Expect(err).NotTo(HaveOccurred())
}

// removePods returns when the kubelet has finished all the run's pods.
func (r *machineRun) removePods(ctx context.Context) {
	pods := r.client.CoreV1().Pods(r.namespace)
	r.Expect(pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
	r.await(ctx, func() (*v1.PodList, error) { return pods.List(ctx, metav1.ListOptions{}) }).Should(HaveField("Items", BeEmpty()))
}

func kubeletEventsAbout(kind, name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fmt.Sprintf("source=kubelet,involvedObject.kind=%s,involvedObject.name=%s", kind, name)}
}

// awaitEvents returns the kubelet's events with a reason about an object of the run, once there is one.
func (r *machineRun) awaitEvents(ctx context.Context, kind, name, reason string) string {
	about := kubeletEventsAbout(kind, name)
	about.FieldSelector += ",reason=" + reason
	found := sets.New[string]()
	r.await(ctx, func() (int, error) {
		list, err := r.client.CoreV1().Events(r.namespace).List(ctx, about)
		if err != nil {
			return 0, err
		}
		for _, e := range list.Items {
			found.Insert(fmt.Sprintf("%s %s: %s", e.Type, e.Reason, e.Message))
		}
		return found.Len(), nil
	}).ShouldNot(BeZero(), "events %s about %s %s", reason, kind, name)
	return r.anonymous(strings.Join(sets.List(found), "; "))
}

// anonymous takes the names of the node and the run out of a text.
func (r *machineRun) anonymous(text string) string {
	return strings.NewReplacer(r.namespace, "NAMESPACE", r.name, "NODE").Replace(text)
}

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// versionsUntil returns the versions that a watch shows, up to the first of which last is true.
func versionsUntil[T runtime.Object](r *machineRun, w watch.Interface, last func(T) bool) (versions []T) {
	for !slices.ContainsFunc(versions, last) {
		var e watch.Event
		r.Eventually(w.ResultChan()).WithTimeout(time.Minute).Should(Receive(&e), "the next version after %v", versions)
		version, ok := e.Object.(T)
		r.Expect(ok).To(BeTrue(), "the watch sent %v", e.Object)
		versions = append(versions, version)
	}
	return versions
}
