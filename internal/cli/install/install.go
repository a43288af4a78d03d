// Package install writes the manifests that run the simulator inside a cluster. docs/install.md describes them.
package install

import (
	"bytes"
	"fmt"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kubernetes/pkg/util/parsers"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	// LocalImage is the name that "make image" gives.
	LocalImage = "kubeletsim:dev"
	// AppLabel is on all objects.
	AppLabel = "app.kubernetes.io/name"
	// App is its value.
	App = "kubeletsim"
	// MakesNodesAnnotation is "true" on a simulator's pod if its config has it make Nodes, which takes more grants.
	MakesNodesAnnotation = "kubeletsim.dev/makes-nodes"
)

// Options describe one installation.
type Options struct {
	// Resolved is what ConfigFile comes to. Its first group names the installation.
	*config.Resolved
	ConfigFile []byte
	Image      string
	// ReadSecrets and RequestCredentials add the two grants that would let a thief take over the cluster.
	ReadSecrets, RequestCredentials bool
	// KubeletAPI gives the nodes their pod's address, and serves them there.
	KubeletAPI bool
}

// name is that of the namespace, and of the objects that are in none. Each installation has its own, so that it can be deleted alone.
func (o *Options) name() string { return App + "-" + o.Groups[0].Shape.Group }

func (o *Options) shards() int { return o.Groups[0].Shards }

func (o *Options) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{AppLabel: App, "app.kubernetes.io/instance": o.Groups[0].Shape.Group}}
}

func (o *Options) check() error {
	if over := len(o.name()) - validation.DNS1123LabelMaxLength; over > 0 {
		return fmt.Errorf("the group's name is too long for the namespace %s; shorten it by %d", o.name(), over)
	}
	if _, _, _, err := parsers.ParseImageName(o.Image); err != nil {
		return fmt.Errorf("--image: %s is no image; write it like registry.example/kubeletsim:1", usertext.Quote(o.Image))
	}
	// "kubectl apply" keeps a copy of each object in its annotations, which hold 256 KiB.
	const mostConfig = 128 << 10
	if size := len(o.ConfigFile); size > mostConfig {
		return fmt.Errorf("the config has %d bytes, and its ConfigMap takes %d; shorten it", size, mostConfig)
	}
	for _, g := range o.Groups {
		if o.Profile == config.Wire && (g.Selector != nil || o.Nodes() > mostImpersonated) {
			return fmt.Errorf("the profile wire impersonates each node, and the manifests grant that only for up to %d that it makes itself; "+
				"give fewer --nodes and no --manage flag, or run it from outside with an administrator's kubeconfig", mostImpersonated)
		}
	}
	return nil
}

// Render returns the manifests, in the order in which they can be applied.
func Render(o Options) ([]byte, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	namespace := &v1.Namespace{ObjectMeta: o.meta("", o.name())}
	namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted"
	objects := append([]runtime.Object{namespace}, o.access()...)
	var out bytes.Buffer
	for _, object := range append(objects, o.workload()...) {
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		text, err := yaml.Marshal(fields)
		if err != nil {
			return nil, err
		}
		out.WriteString("---\n")
		out.Write(text)
	}
	return out.Bytes(), nil
}
