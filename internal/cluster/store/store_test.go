package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// written holds an object for each odd way of storing, by the path that serves it.
var written = []struct{ path, object string }{
	{"/api/v1/nodes/n", `{apiVersion: v1, kind: Node, metadata: {name: "n", resourceVersion: "7"}}`},
	{"/api/v1/namespaces/default/replicationcontrollers/r", `{apiVersion: v1, kind: ReplicationController, metadata: {name: r, namespace: default}}`},
	{"/api/v1/namespaces/default/endpoints/e", `{apiVersion: v1, kind: Endpoints, metadata: {name: e, namespace: default}}`},
	{"/api/v1/namespaces/default/events/e", `{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: e, namespace: default}}`},
	{"/apis/networking.k8s.io/v1/namespaces/default/ingresses/i", `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, namespace: default}}`},
	{"/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/h", `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: default}}`},
	{"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/mice.example.com", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.com, uid: "1"}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
status: {storedVersions: [v1]}`},
	{"/apis/example.com/v1/namespaces/default/mice/m", `{apiVersion: example.com/v2, kind: Mouse, metadata: {name: m, namespace: default}}`},
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func put(ctx context.Context, filling *localcluster.Filling, objects []runtime.Object) error {
	s, err := store.Open(filling.Etcd())
	if err != nil {
		return err
	}
	defer s.Close()
	writer := s.NewWriter(ctx)
	for _, object := range objects {
		err = errors.Join(err, writer.Put(object))
	}
	return errors.Join(err, writer.Close())
}

func TestFilledCluster(t *testing.T) {
	g := gomega.NewWithT(t)
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	config := localcluster.Config{Dir: t.TempDir(), Binary: binary, APIServerOnly: true}

	// A filling that fails leaves neither its objects nor a kubeconfig.
	failure := errors.New("cut short")
	config.Fill = func(ctx context.Context, filling *localcluster.Filling) error {
		g.Expect(filling.Reserve(localcluster.Size{Objects: 1 << 30, Bytes: 1 << 42})).To(gomega.MatchError(gomega.ContainSubstring("needs about")))
		lost := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "lost"}}
		return errors.Join(put(ctx, filling, []runtime.Object{lost}), failure)
	}
	_, err = localcluster.Start(t.Context(), config)
	g.Expect(err).To(gomega.MatchError(failure))
	for _, name := range []string{"etcd", "kubeconfig"} {
		_, err = os.Stat(filepath.Join(config.Dir, name))
		g.Expect(err).To(gomega.MatchError(os.ErrNotExist))
	}

	var objects []runtime.Object
	for _, w := range written {
		objects = append(objects, parse(t, w.object))
	}
	// These fill transactions by their number, and the first few by their size.
	const configMaps = 5100
	for i := range configMaps {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("c-", i)}}
		if i < 3 {
			configMap.Data = map[string]string{"large": strings.Repeat("x", 900<<10)}
		}
		objects = append(objects, configMap)
	}
	config.Fill = func(ctx context.Context, filling *localcluster.Filling) error { return put(ctx, filling, objects) }
	cluster, err := localcluster.Start(t.Context(), config)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer cluster.Discard()

	client := kubernetes.NewForConfigOrDie(cluster.RESTConfig()).RESTClient()
	get := func(path string) error { return client.Get().AbsPath(path).Do(t.Context()).Error() }
	for _, w := range written {
		g.Eventually(get).WithArguments(w.path).WithTimeout(time.Minute).Should(gomega.Succeed())
	}
	g.Expect(get("/api/v1/nodes/lost")).To(gomega.MatchError(gomega.ContainSubstring("not found")))

	// All that the API server wrote for itself, we would have written with the same key and bytes.
	s, err := store.Open(cluster.Etcd())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer s.Close()
	folders := map[string]int{}
	err = s.Range(t.Context(), func(entry store.Entry) error {
		folder := strings.Split(entry.Key, "/")[1]
		folders[folder]++
		if folder == "masterleases" || folder == "ranges" || folder == "peerserverleases" {
			return nil // These are not objects of the API.
		}
		object, err := s.Codec.Decode(entry.Value)
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Key, err)
		}
		again, err := s.Codec.Encode(object)
		if again.Key != entry.Key || again.Expires != entry.Expires || !bytes.Equal(again.Value, entry.Value) {
			t.Errorf("%s, %q, became %s, %q", entry.Key, entry.Value, again.Key, again.Value)
		}
		return err
	})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(folders["configmaps"]).To(gomega.BeNumerically(">=", configMaps))
	g.Expect(folders).To(gomega.HaveKey("apiregistration.k8s.io"))

	_, err = localcluster.Start(t.Context(), config)
	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("holds a cluster already")))
}

func TestEncodeRefuses(t *testing.T) {
	codec, err := store.NewCodec()
	if err != nil {
		t.Fatal(err)
	}
	for object, want := range map[string]string{
		`{apiVersion: v1, kind: Pod, metadata: {namespace: a}}`:                    "no name",
		`{apiVersion: v1, kind: Pod, metadata: {name: ../../minions/a}}`:           "may not contain",
		`{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: ..}}`:          "may not be",
		`{apiVersion: example.com/v1, kind: Cat, metadata: {name: a}}`:             "no CustomResourceDefinition",
		`{apiVersion: apps/v9, kind: Deployment, metadata: {name: a}}`:             "apps/v9",
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: 17}}`: `Pod "a"`,
	} {
		if _, err := codec.Encode(parse(t, object)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", object, err, want)
		}
	}
}
