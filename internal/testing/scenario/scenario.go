// Package scenario describes what to do to one pod, what the API server saw of it, and whether that is what a real
// kubelet shows.
//
// A player takes a [Scenario] through its steps, on a cluster or on a simulated clock, and notes what happens in a
// [Run]. [NewDigest] condenses many runs of a real kubelet, and [Judge] holds one run against that [Digest]. The package
// talks to no server and reads no clock.
package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// PodName is the name of the pod that a scenario is about.
const PodName = "p"

// images spells out the short image names that scenarios use.
var images = map[string]string{
	"agnhost": "registry.k8s.io/e2e-test-images/agnhost:2.66.1",
	"busybox": "busybox:1.36",
	"pause":   "registry.k8s.io/pause:3.10.2",
}

// Image spells out a short image name: agnhost, busybox or pause.
func Image(short string) string { return images[short] }

// Scenario is the story of one pod, in a namespace of its own.
type Scenario struct {
	// Name is the scenario's key in its file.
	Name string `json:"-"`
	// About says in one sentence what the scenario shows.
	About string `json:"about"`
	// Devices is true if the scenario uses the node's devices; see [DeviceResource].
	Devices bool `json:"devices,omitempty"`
	// Objects are created before the pod.
	Objects  []Object          `json:"objects,omitempty"`
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec     v1.PodSpec        `json:"spec"`
	Steps    []Step            `json:"steps"`
}

// Pod returns the pod to create, bound to the node. It has no API defaults yet.
func (s Scenario) Pod(namespace, node string) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: *s.Metadata.DeepCopy(), Spec: *s.Spec.DeepCopy()}
	pod.Name, pod.Namespace, pod.Spec.NodeName = PodName, namespace, node
	return pod
}

// Disruptive reports whether the scenario acts on its node or uses its devices. It must then have the node to itself.
func (s Scenario) Disruptive() bool {
	return s.Devices || slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Node != "" })
}

// Warmup returns the scenario to play on a node before any other. The recordings assume that the node holds the
// images, and this pulls them.
func Warmup() Scenario {
	s := Scenario{Name: "warm-up", Steps: []Step{{Until: "ready", Within: 300}}}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		c := v1.Container{Name: name, Image: images[name]}
		if name == "busybox" {
			c.Command = []string{"sleep", "60"}
		}
		s.Spec.Containers = append(s.Spec.Containers, c)
	}
	return s
}

// Object is something that a scenario creates in its namespace. Exactly one field is set.
type Object struct {
	ConfigMap *v1.ConfigMap
	Secret    *v1.Secret
	// ResourceClaim gets its status too. If that has an allocation, the controller manager reserves it for the pod.
	ResourceClaim *resourcev1.ResourceClaim
	// Claim needs only a name. The player binds it to a volume of its own: see [Bind].
	Claim *v1.PersistentVolumeClaim
	// Pod is a neighbour. The player binds it to the scenario's node, and notes nothing about it. Among
	// [Scenario.Objects], the player waits for it to be Ready.
	Pod *v1.Pod
}

// UnmarshalJSON reads a manifest, which needs a kind but no apiVersion.
func (o *Object) UnmarshalJSON(data []byte) error {
	var meta metav1.TypeMeta
	if err := json.Unmarshal(data, &meta); err != nil {
		return err
	}
	switch meta.Kind {
	case "ConfigMap":
		return decodeStrictly(data, &o.ConfigMap)
	case "Secret":
		return decodeStrictly(data, &o.Secret)
	case "ResourceClaim":
		return decodeStrictly(data, &o.ResourceClaim)
	case "PersistentVolumeClaim":
		return decodeStrictly(data, &o.Claim)
	case "Pod":
		return decodeStrictly(data, &o.Pod)
	}
	return fmt.Errorf("unknown kind %q: want ConfigMap, Secret, ResourceClaim, PersistentVolumeClaim or Pod", meta.Kind)
}

// MarshalJSON writes the manifest with its kind.
func (o Object) MarshalJSON() ([]byte, error) {
	var object runtime.Object
	var kind string
	switch {
	case o.ConfigMap != nil:
		object, kind = o.ConfigMap.DeepCopy(), "ConfigMap"
	case o.Secret != nil:
		object, kind = o.Secret.DeepCopy(), "Secret"
	case o.ResourceClaim != nil:
		object, kind = o.ResourceClaim.DeepCopy(), "ResourceClaim"
	case o.Claim != nil:
		object, kind = o.Claim.DeepCopy(), "PersistentVolumeClaim"
	default:
		object, kind = o.Pod.DeepCopy(), "Pod"
	}
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Kind: kind})
	return json.Marshal(object)
}

// Load reads every *.yaml file of a folder, and returns the scenarios in the order of their names.
func Load(dir string) ([]Scenario, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	byName := map[string]Scenario{}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".yaml" {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		scenarios, err := Parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, s := range scenarios {
			if _, taken := byName[s.Name]; taken {
				return nil, fmt.Errorf("%s: scenario %s is in another file too: rename one", file, s.Name)
			}
			byName[s.Name] = s
		}
	}
	if len(byName) == 0 {
		return nil, fmt.Errorf("%s holds no scenarios: they are read from *.yaml", dir)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Scenario) int { return cmp.Compare(a.Name, b.Name) }), nil
}

// Parse reads one file's map from names to scenarios, and returns them in the order of their names. Short image names
// are spelt out everywhere, in patches too.
func Parse(data []byte) ([]Scenario, error) {
	var trees map[string]any
	if err := yaml.UnmarshalStrict(data, &trees); err != nil {
		return nil, err
	}
	var all []Scenario
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		s := Scenario{Name: name}
		if err := s.fill(trees[name]); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", name, err)
		}
		all = append(all, s)
	}
	return all, nil
}

func (s *Scenario) fill(tree any) error {
	spellImages(tree)
	data, err := json.Marshal(tree)
	if err != nil {
		return err
	}
	if err := decodeStrictly(data, s); err != nil {
		return err
	}
	if len(s.Steps) == 0 {
		return errors.New("it has no steps")
	}
	for i, step := range s.Steps {
		if err := step.validate(); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func spellImages(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		if short, ok := tree["image"].(string); ok && images[short] != "" {
			tree["image"] = images[short]
		}
		for _, child := range tree {
			spellImages(child)
		}
	case []any:
		for _, child := range tree {
			spellImages(child)
		}
	}
}

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
