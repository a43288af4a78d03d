package preload_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	copies, namespaces = 3, 2
	patience           = 3 * time.Minute
)

// nodes has more than the rehearsal needs, so that some Nodes and DaemonSet pods have no original.
const nodes = `
localCluster: true
groups:
- {name: sim, nodes: 24, zones: [a, b], maxVolumes: 3, dualStack: true, providerID: "cloud://{zone}/{index}", reserved: {cpu: "1"}}
- {name: gpu, nodes: 4, extendedResources: {nvidia.com/gpu: "2"}, devices: [{driver: nic.example.com, count: 2, capacity: {ports: "4"}}], taints: ["gpu:NoSchedule"]}
`

// contents is a cluster's objects, by their keys in etcd.
type contents map[string]runtime.Object

func read(ctx context.Context, access localcluster.EtcdAccess) (contents, error) {
	etcd, err := store.Open(access)
	if err != nil {
		return nil, err
	}
	defer etcd.Close()
	found := contents{}
	return found, etcd.Range(ctx, func(entry store.Entry) (err error) {
		found[entry.Key], err = etcd.Codec.Decode(entry.Value)
		return err
	})
}

// pair is a preloaded cluster, and one to which the same objects were applied.
type pair struct {
	preloaded, applied *localcluster.Cluster
	client             kubernetes.Interface // of the preloaded one
	// written is what preloading wrote, before any component saw it.
	written contents
}

func startPair(t *testing.T) *pair {
	g := NewWithT(t)
	manifest, err := preload.ReadManifest(filepath.Join("testdata", "everything.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	var simulator config.Config
	g.Expect(yaml.UnmarshalStrict([]byte(nodes), &simulator)).To(Succeed())
	base := localcluster.Config{DualStack: true, MetricsAPI: true, LoadBalancers: true}
	// By default a pod stays on a node that has failed for five minutes.
	base.Overrides = map[localcluster.Component]localcluster.Override{localcluster.APIServer: {Args: []string{"--default-not-ready-toleration-seconds=1"}}}
	base.Binary, err = testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	base.SimulatorConfig, err = configfile.Marshal(simulator)
	g.Expect(err).NotTo(HaveOccurred())
	ctx := t.Context()
	start := func(config localcluster.Config) (*localcluster.Cluster, error) {
		config.Dir = t.TempDir()
		cluster, err := localcluster.Start(ctx, config)
		if err == nil {
			t.Cleanup(cluster.Discard)
		}
		return cluster, err
	}

	p := &pair{}
	var both errgroup.Group
	both.Go(func() (err error) {
		load := &preload.Load{Manifest: manifest, Copies: copies, Namespaces: namespaces, Simulator: simulator, Progress: func(m string) { t.Log(m) }}
		config := base
		if err := load.Prepare(&config); err != nil {
			return err
		}
		fill := config.Fill
		config.Fill = func(ctx context.Context, filling *localcluster.Filling) (err error) {
			if err := fill(ctx, filling); err != nil {
				return err
			}
			p.written, err = read(ctx, filling.Etcd())
			return err
		}
		p.preloaded, err = start(config)
		if err != nil {
			return err
		}
		return load.AwaitQuiet(ctx, p.preloaded)
	})
	both.Go(func() (err error) {
		p.applied, err = start(base)
		if err != nil {
			return err
		}
		return apply(ctx, p.applied, manifest)
	})
	g.Expect(both.Wait()).To(Succeed())
	p.client = kubernetes.NewForConfigOrDie(p.preloaded.RESTConfig())
	return p
}

func apply(ctx context.Context, cluster *localcluster.Cluster, manifest *preload.Manifest) error {
	// What is made before the nodes and the default class shows that in its history.
	client := kubernetes.NewForConfigOrDie(cluster.RESTConfig())
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		_, noClass := client.StorageV1().StorageClasses().Get(ctx, "kubeletsim", metav1.GetOptions{})
		list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		unready := func(node v1.Node) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == v1.TaintNodeNotReady })
		}
		return err == nil && noClass == nil && len(list.Items) == 28 && !slices.ContainsFunc(list.Items, unready), err
	})
	if err != nil {
		return err
	}
	applier, err := preload.NewApplier(cluster.RESTConfig())
	if err != nil {
		return err
	}
	for index := range copies {
		for _, object := range manifest.Copy(index, namespaces) {
			if _, err := applier.Apply(ctx, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestPreloadedCluster(t *testing.T) {
	p := startPair(t)
	// These run in order: the last two change the cluster.
	t.Run("is like one that was built through the API", p.testAlike)
	t.Run("agrees with itself", p.testConsistent)
	t.Run("is not written to", p.testUntouched)
	t.Run("has copies that live on their own", p.testLife)
	t.Run("has copies that fail over", p.testFailover)
}

func newGomega(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(patience)
	g.SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	return g
}

// chance replaces what two clusters that were built through the API would not share either.
var chance = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "UID"},
	{regexp.MustCompile(`(containerd://|csi-)[0-9a-f]{64}`), "${1}ID"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`), "TIME"},
	{regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`), "IP"},
	{regexp.MustCompile(`fd[0-9a-f]{2}:[0-9a-f:]+`), "IPv6"},
	{regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5}(\\?")`), "-RANDOM$1"},
	{regexp.MustCompile(`("nodePort":)\d+`), "${1}0"},
	{regexp.MustCompile(`("(ca\.crt|token|resourceVersion|kubeletsim.dev/owner)":)"[^"]*"`), `${1}""`},
}

// placed replaces what follows from the scheduler's choice of a node.
var placed = regexp.MustCompile(`"(sim|gpu)-\d+"|"[ab]"`)

// controlPlanes matches the keys of the control plane's own objects that bear its port, keys or host name.
var controlPlanes = regexp.MustCompile(`^/ranges/|/kube-system/|/kube-public/|/default/kubernetes$`)

// essence returns the objects of the kinds that preloading wrote, each as text without what is left to chance.
func (c contents) essence(written contents) (objects []string) {
	folders := map[string]bool{}
	for key := range written {
		folders[strings.Split(key, "/")[1]] = true
	}
	for key, object := range c {
		folder := strings.Split(key, "/")[1]
		if !folders[folder] || controlPlanes.MatchString(key) {
			continue
		}
		object = object.DeepCopyObject()
		withoutHistory(object)
		encoded, _ := json.Marshal(object)
		text := string(encoded)
		for _, c := range chance {
			text = c.pattern.ReplaceAllString(text, c.with)
		}
		if folder != "minions" && folder != "leases" {
			text = placed.ReplaceAllString(text, `"PLACE"`)
		}
		var loose any
		_ = json.Unmarshal([]byte(text), &loose)
		sorted, _ := yaml.Marshal(sortLists(loose))
		objects = append(objects, string(sorted))
	}
	slices.Sort(objects)
	return objects
}

// withoutHistory drops what tells by which steps an object came to its state, or on which node its pods are.
func withoutHistory(object runtime.Object) {
	switch o := object.(type) {
	case *v1.Node:
		o.Status.Images = nil
		o.Status.VolumesAttached = nil
		o.Status.VolumesInUse = nil
		o.ManagedFields = nil
	case *v1.Pod:
		// The scheduler owns fields only if it had to try twice.
		o.ManagedFields = slices.DeleteFunc(o.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == "kube-scheduler" })
	case *storagev1.CSINode:
		o.ManagedFields = nil
	case *resourcev1.ResourceSlice:
		o.ManagedFields = nil
	case *discoveryv1.EndpointSlice:
		o.Generation = 0
		o.Annotations = nil
		o.ManagedFields = nil
	case *v1.Endpoints: //nolint:staticcheck // The controller still makes them.
		o.Annotations = nil
		o.ManagedFields = nil
	}
}

func sortLists(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key := range value {
			value[key] = sortLists(value[key])
		}
	case []any:
		for i := range value {
			value[i] = sortLists(value[i])
		}
		slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return value
}

func (p *pair) testAlike(t *testing.T) {
	var difference string
	same := func(ctx context.Context) (bool, error) {
		applied, err := read(ctx, p.applied.Etcd())
		if err != nil {
			return false, err
		}
		preloaded, err := read(ctx, p.preloaded.Etcd())
		difference = cmp.Diff(applied.essence(p.written), preloaded.essence(p.written))
		return difference == "", err
	}
	if err := wait.PollUntilContextTimeout(t.Context(), time.Second, patience, true, same); err != nil {
		t.Fatalf("%v (-applied +preloaded):\n%s", err, difference)
	}
}

// testConsistent looks at what testAlike has to blur.
func (p *pair) testConsistent(t *testing.T) {
	g := newGomega(t)
	unique := map[string]string{}
	claim := func(key, value string) {
		g.Expect(unique).NotTo(HaveKey(value), "%s has what %s has", key, unique[value])
		unique[value] = key
	}
	g.Expect(p.written).To(HaveKey(HavePrefix("/resourceslices/gpu-3-nic.example.com-")))
	zones := map[string][]string{}
	for key, object := range p.written {
		if uid := object.(metav1.Object).GetUID(); uid != "" {
			claim(key, string(uid))
		}
		switch o := object.(type) {
		case *v1.Node:
			claim(key, o.Status.Addresses[0].Address)
			claim(key, o.Status.NodeInfo.BootID)
		case *v1.Service:
			if o.Spec.ClusterIP != v1.ClusterIPNone {
				claim(key, o.Spec.ClusterIP)
				g.Expect(p.written).To(HaveKey("/ipaddresses/" + o.Spec.ClusterIP))
			}
			if o.Spec.Type == v1.ServiceTypeLoadBalancer {
				g.Expect(o.Status.LoadBalancer.Ingress).To(HaveLen(1))
				claim(key, o.Status.LoadBalancer.Ingress[0].IP)
			}
			if port := o.Spec.Ports[0].NodePort; port != 0 {
				claim(key, fmt.Sprint("node port ", port))
				rival := &v1.Service{ObjectMeta: metav1.ObjectMeta{Name: "rival"}}
				rival.Spec = v1.ServiceSpec{Type: v1.ServiceTypeNodePort, Ports: []v1.ServicePort{{Port: 1, NodePort: port}}}
				_, err := p.client.CoreV1().Services("default").Create(t.Context(), rival, metav1.CreateOptions{})
				g.Expect(err).To(MatchError(ContainSubstring("already allocated")))
			}
		case *discoveryv1.EndpointSlice:
			for _, endpoint := range o.Endpoints {
				if target := endpoint.TargetRef; target != nil {
					pod := p.written["/pods/"+target.Namespace+"/"+target.Name].(*v1.Pod)
					g.Expect(pod.Status.PodIPs).To(ContainElement(v1.PodIP{IP: endpoint.Addresses[0]}))
				}
			}
		case *v1.Pod:
			node := p.written["/minions/"+o.Spec.NodeName].(*v1.Node)
			g.Expect(o.Status.HostIP).To(Equal(node.Status.Addresses[0].Address))
			g.Expect(o.Labels[v1.LabelTopologyZone]).To(Equal(node.Labels[v1.LabelTopologyZone]))
			claim(key, o.Status.ContainerStatuses[0].ContainerID)
			if !o.Spec.HostNetwork {
				for _, address := range o.Status.PodIPs {
					claim(key, address.IP)
				}
			}
			switch {
			case o.Labels["trains"] != "":
				claim(key, "host port of "+o.Spec.NodeName)
				g.Expect(o.Spec.NodeName).To(HavePrefix("gpu-"))
			case strings.HasPrefix(o.Name, "tool-"):
				g.Expect(o.Spec.NodeName).To(Equal("sim-3"))
			case o.Labels["app"] == "db":
				g.Expect(node.Name).NotTo(Equal("sim-3"), "the tools have all its attachments")
				name := p.written["/persistentvolumeclaims/"+o.Namespace+"/data-"+o.Name].(*v1.PersistentVolumeClaim).Spec.VolumeName
				affinity := p.written["/persistentvolumes/"+name].(*v1.PersistentVolume).Spec.NodeAffinity
				g.Expect(affinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values).To(ConsistOf(node.Labels[v1.LabelTopologyZone]))
			case o.Labels["app"] == "web":
				number := o.Labels[preload.CopyLabel]
				zones[number] = append(zones[number], node.Labels[v1.LabelTopologyZone])
			}
		}
	}
	g.Expect(zones).To(And(HaveLen(copies), HaveEach(ConsistOf("a", "b"))))

	// A copy's token opens what its own role allows, and no other copy's.
	token := p.written["/secrets/preload-0/token-2"].(*v1.Secret).Data[v1.ServiceAccountTokenKey]
	account := rest.AnonymousClientConfig(p.preloaded.RESTConfig())
	account.BearerToken = string(token)
	configMaps := kubernetes.NewForConfigOrDie(account).CoreV1().ConfigMaps("preload-0")
	_, err := configMaps.Get(t.Context(), "settings-2", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = configMaps.Get(t.Context(), "settings-0", metav1.GetOptions{})
	g.Expect(err).To(MatchError(ContainSubstring("forbidden")))
}

// changes lists the differences from what was written, among the keys that keep accepts.
func (p *pair) changes(t *testing.T, keep func(runtime.Object) bool) (changes []string) {
	now, err := read(t.Context(), p.preloaded.Etcd())
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if _, copied := now[key].(metav1.Object).GetLabels()[preload.CopyLabel]; copied && p.written[key] == nil && keep(now[key]) {
			changes = append(changes, key+" is new")
		}
	}
	for key, object := range p.written {
		if difference := cmp.Diff(withoutHeartbeat(object), withoutHeartbeat(now[key])); difference != "" && keep(object) {
			changes = append(changes, key+": "+difference)
		}
	}
	return changes
}

func withoutHeartbeat(object runtime.Object) runtime.Object {
	switch o := object.(type) {
	case *coordinationv1.Lease:
		return nil
	case *v1.Secret:
		if o.Type == v1.SecretTypeServiceAccountToken {
			// The API server notes on it that testConsistent has used it.
			return &v1.Secret{Data: o.Data}
		}
	case *v1.Node:
		o = o.DeepCopy()
		o.ManagedFields = nil
		for i := range o.Status.Conditions {
			o.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
		}
		// The attach-detach controller lists them in no order.
		slices.SortFunc(o.Status.VolumesAttached, func(a, b v1.AttachedVolume) int { return strings.Compare(string(a.Name), string(b.Name)) })
		return o
	}
	return object
}

func (p *pair) testUntouched(t *testing.T) {
	// A kubelet looks at its Node every ten seconds, and so has by its third heartbeat.
	g := newGomega(t)
	beats := map[string]bool{}
	g.Eventually(func() (int, error) {
		lease, err := p.client.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(t.Context(), "sim-3", metav1.GetOptions{})
		beats[lease.ResourceVersion] = true
		return len(beats), err
	}).Should(BeNumerically(">=", 3))
	for _, change := range p.changes(t, func(runtime.Object) bool { return true }) {
		t.Error(change)
	}
	events, err := p.client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "reason!=RegisteredNode"})
	g.Expect(err).NotTo(HaveOccurred())
	for _, key := range []string{"/services/specs/default/kubernetes", "/ipaddresses/10.96.0.1", "/servicecidrs/"} {
		g.Expect(p.written).NotTo(HaveKey(HavePrefix(key)), "it is the API server's to make")
	}
	for _, event := range slices.DeleteFunc(events.Items, isAboutTheAPIServersOwn) {
		t.Errorf("%s %s has an event: %s", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Message)
	}
}

// isAboutTheAPIServersOwn reports an event that any new cluster can have. At its first start an API server makes the ServiceCIDR, its own
// Service and that Service's IPAddress. It then checks them against its caches, and complains if those are a moment behind.
func isAboutTheAPIServersOwn(event v1.Event) bool {
	switch about := event.InvolvedObject; about.Kind {
	case "ServiceCIDR":
		return true
	case "Service":
		return about.Namespace == metav1.NamespaceDefault && about.Name == "kubernetes"
	case "IPAddress":
		return about.Name == "10.96.0.1"
	}
	return false
}

func (p *pair) testLife(t *testing.T) {
	g := newGomega(t)
	ctx := t.Context()
	// Copies 0 and 2 share a namespace. Copy 0 rolls, scales and loses a pod, copy 1 goes, and copy 2 must not notice.
	apps, core := p.client.AppsV1(), p.client.CoreV1()
	roll := []byte(`{"spec":{"template":{"metadata":{"labels":{"round":"2"}}}}}`)
	_, err := apps.Deployments("preload-0").Patch(ctx, "web-0", types.MergePatchType, roll, metav1.PatchOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	_, err = apps.StatefulSets("preload-0").Patch(ctx, "db-0", types.MergePatchType, []byte(`{"spec":{"replicas":3}}`), metav1.PatchOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(core.Pods("preload-0").Delete(ctx, "db-0-0", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(apps.Deployments("preload-1").Delete(ctx, "web-1", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(apps.StatefulSets("preload-1").Delete(ctx, "db-1", metav1.DeleteOptions{})).To(Succeed())
	g.Expect(apps.DaemonSets("preload-1").Delete(ctx, "agent-1", metav1.DeleteOptions{})).To(Succeed())

	lost := p.written["/pods/preload-0/db-0-0"].(*v1.Pod).UID
	g.Eventually(func(g Gomega) {
		now, err := read(ctx, p.preloaded.Etcd())
		g.Expect(err).NotTo(HaveOccurred())
		counts := map[string]int{}
		for _, object := range now {
			switch o := object.(type) {
			case *v1.Pod:
				if app := o.Labels["app"]; app != "" && o.UID != lost && (podutil.IsPodReady(o) || o.Namespace == "preload-1") {
					counts[app+"-"+o.Labels[preload.CopyLabel]+" "+o.Labels["round"]]++
				}
			case *v1.PersistentVolume:
				counts["volumes of "+o.Spec.ClaimRef.Namespace]++
			case *appsv1.ReplicaSet:
				counts["sets of "+o.Namespace]++
			}
		}
		g.Expect(counts).To(Equal(map[string]int{
			"web-0 2": 2, "db-0 ": 3, "agent-0 ": 12, "web-2 ": 2, "db-2 ": 2, "agent-2 ": 12,
			"volumes of preload-0": 7, "volumes of preload-1": 1, "sets of preload-0": 5, "sets of preload-1": 1,
		}))
	}).Should(Succeed())
	for _, change := range p.changes(t, func(o runtime.Object) bool { return o.(metav1.Object).GetLabels()[preload.CopyLabel] == "2" }) {
		t.Error(change)
	}
}
