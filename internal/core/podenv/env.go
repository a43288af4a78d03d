// Package podenv works out what a container sees: its environment, and the
// files of its projected volumes.
package podenv

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/fieldpath"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Scope is everything that a pod's environment can refer to.
type Scope struct {
	Pod      *podspec.Pod
	Template *podspec.Template
	// Objects follows Template.Refs. One that is absent or nil was not read.
	Objects       []*podspec.Object
	NodeName      string
	NodeIP, PodIP netip.Addr
	// SecondNodeIP and SecondPodIP are those of the other family, if there are two.
	SecondNodeIP, SecondPodIP netip.Addr
	Allocatable               []podspec.Amount
	EmptyDirs                 EmptyDirs
}

func (s *Scope) object(kind podspec.RefKind, name string) *podspec.Object {
	return s.objectAt(s.Template.Ref(kind, name))
}

func (s *Scope) objectAt(ref int) *podspec.Object {
	if ref >= 0 && ref < len(s.Objects) && s.Objects[ref] != nil {
		return s.Objects[ref]
	}
	return podspec.Assumed
}

func (s *Scope) usable(kind podspec.RefKind, name string, optional *bool) (*podspec.Object, error) {
	return usable(s.object(kind, name), optional)
}

// usable returns the object, or nil if it is missing and may be.
func usable(o *podspec.Object, optional *bool) (*podspec.Object, error) {
	switch {
	case o.Missing && isSet(optional):
		return nil, nil
	case o.Problem != "":
		return nil, errors.New(o.Problem)
	default:
		return o, nil
	}
}

func isSet(flag *bool) bool { return flag != nil && *flag }

var errTooLong = errors.New("argument list too long")

// Env returns a container's variables, or the kubelet's CreateContainerConfigError message.
// Those of Services are among them only if its spec refers to one.
func (s *Scope) Env(c *podspec.Container) (map[string]string, error) {
	env, size := map[string]string{}, 0
	for _, ref := range c.EnvRefs {
		if s.Template.Refs[ref].Kind != podspec.Services {
			continue
		}
		services, err := usable(s.objectAt(ref), nil)
		if err != nil {
			return nil, err
		}
		if s.Template.MayLackServices(services.Links) {
			for _, name := range podspec.ServiceReferences(c.Container) {
				env[name] = shell.UnknownValue
			}
		}
		for _, pair := range services.Links.Variables(simtime.Never) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
	}
	for _, from := range c.EnvFrom {
		var o *podspec.Object
		var err error
		switch {
		case from.ConfigMapRef != nil:
			o, err = s.usable(podspec.ConfigMap, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		case from.SecretRef != nil:
			o, err = s.usable(podspec.Secret, from.SecretRef.Name, from.SecretRef.Optional)
		}
		if err != nil {
			return nil, err
		}
		if o != nil {
			for key, value := range o.Data {
				if size += len(from.Prefix) + len(key) + len(value); size > podspec.MaxWords {
					return nil, errTooLong
				}
				env[from.Prefix+key] = string(value)
			}
		}
	}
	for _, e := range c.Env {
		value, ok, err := s.value(c, e, env)
		if err != nil {
			return nil, err
		}
		if size += len(value); size > podspec.MaxWords {
			return nil, errTooLong
		}
		if ok {
			env[e.Name] = value
		}
	}
	return env, nil
}

func (s *Scope) value(c *podspec.Container, e v1.EnvVar, earlier map[string]string) (value string, ok bool, err error) {
	switch from := e.ValueFrom; {
	case from == nil:
		value, ok = podspec.Expand(e.Value, earlier, podspec.MaxWord)
		if !ok {
			return "", false, errTooLong
		}
		return value, true, nil
	case from.FieldRef != nil:
		return s.field(from.FieldRef.FieldPath), true, nil
	case from.ResourceFieldRef != nil:
		value, err = s.resource(c.Name, from.ResourceFieldRef)
		return value, err == nil, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return s.key(podspec.ConfigMap, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return s.key(podspec.Secret, "Secret", ref.Name, ref.Key, ref.Optional)
	case from.FileKeyRef != nil:
		return s.fileKey(c.Index, from.FileKeyRef)
	default:
		return "", true, nil
	}
}

func (s *Scope) key(kind podspec.RefKind, title, name, key string, optional *bool) (string, bool, error) {
	o, err := s.usable(kind, name, optional)
	if o == nil {
		return "", false, err
	}
	value, ok := o.Data[key]
	if !ok && o.Unknown {
		return shell.UnknownValue, true, nil
	}
	if !ok && !isSet(optional) {
		return "", false, fmt.Errorf("couldn't find key %v in %s %v/%v", key, title, s.Pod.Namespace, name)
	}
	return string(value), ok, nil
}

// HasUnreadEnvFrom reports whether the container takes all keys of an object that was not read.
func (s *Scope) HasUnreadEnvFrom(c *podspec.Container) bool {
	return slices.ContainsFunc(c.EnvFrom, func(from v1.EnvFromSource) bool {
		if from.ConfigMapRef != nil {
			return s.object(podspec.ConfigMap, from.ConfigMapRef.Name).Unknown
		}
		return from.SecretRef != nil && s.object(podspec.Secret, from.SecretRef.Name).Unknown
	})
}

func (s *Scope) field(path string) string {
	switch path {
	case "spec.nodeName":
		return s.NodeName
	case "spec.serviceAccountName":
		return s.Template.Spec.ServiceAccountName
	case "status.hostIP":
		return s.NodeIP.String()
	case "status.hostIPs":
		return strings.Join(addressTexts(s.NodeIP, s.SecondNodeIP), ",")
	case "status.podIPs":
		return strings.Join(s.PodIPs(), ",")
	case "status.podIP":
		if !s.PodIP.IsValid() {
			return ""
		}
		return s.PodIP.String()
	}
	rare := s.Pod.Rare()
	// The API server has checked the path.
	value, _ := fieldpath.ExtractFieldPathAsString(&metav1.ObjectMeta{
		Name: s.Pod.Name, Namespace: s.Pod.Namespace, UID: s.Pod.UID, Labels: rare.Labels, Annotations: rare.Annotations,
	}, path)
	return value
}

func (s *Scope) resource(own string, ref *v1.ResourceFieldSelector) (string, error) {
	container := cmp.Or(ref.ContainerName, own)
	i := slices.IndexFunc(s.Template.Containers, func(c podspec.Container) bool { return c.Name == container })
	if i < 0 {
		return "", fmt.Errorf("container %s not found", container)
	}
	side, text, _ := strings.Cut(ref.Resource, ".")
	name, resources := v1.ResourceName(text), s.Template.Containers[i].Resources
	amount, _ := podspec.Find(podspec.Amounts(resources.Requests), name)
	if side == "limits" {
		amount, _ = podspec.Find(podspec.Amounts(resources.Limits), name)
		// The kubelet has no default for huge pages, or for an init container that is asked about by name.
		if amount == 0 && !strings.HasPrefix(text, v1.ResourceHugePagesPrefix) &&
			(ref.ContainerName == "" || s.Template.Containers[i].Kind == podspec.Regular) {
			amount = s.defaultLimit(name)
		}
	}
	divisor := cmp.Or(ref.Divisor.AsApproximateFloat64(), 1)
	if name == v1.ResourceCPU {
		divisor = math.Round(divisor * 1000)
	}
	return strconv.FormatInt(int64(math.Ceil(float64(amount)/divisor)), 10), nil
}

func (s *Scope) defaultLimit(name v1.ResourceName) int64 {
	if podLevel := s.Template.Spec.Resources; podLevel != nil {
		if limit, _ := podspec.Find(podspec.Amounts(podLevel.Limits), name); limit != 0 {
			return limit
		}
	}
	limit, _ := podspec.Find(s.Allocatable, name)
	return limit
}

// List turns an environment into NAME=value pairs, in a fixed order.
func List(env map[string]string) []string {
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}
