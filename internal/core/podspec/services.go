package podspec

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"

	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// APIService is the Service in the namespace default that every pod is told of.
const APIService = "kubernetes"

// Links holds the variables that Services give to containers.
type Links struct {
	// variables has NAME=value pairs, those of the oldest Service first.
	variables []string
	created   []simtime.Time
	// Partial is set if the namespace has more Services than were read.
	Partial bool
}

// assumedLinks stands in for Services that were not read. The address is that of kubeadm and of the local cluster.
var assumedLinks = ServicesObject([]*v1.Service{{
	ObjectMeta: metav1.ObjectMeta{Name: APIService},
	Spec:       v1.ServiceSpec{ClusterIP: "10.96.0.1", Ports: []v1.ServicePort{{Name: "https", Port: 443}}},
}}).Links

// ServicesObject returns the variables of Services whose names differ. It reorders them.
func ServicesObject(services []*v1.Service) *Object {
	slices.SortStableFunc(services, func(a, b *v1.Service) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	links := &Links{}
	for _, s := range services {
		if ip := s.Spec.ClusterIP; ip != "" && ip != v1.ClusterIPNone && len(s.Spec.Ports) > 0 {
			links.add(s)
		}
	}
	return &Object{Links: links}
}

func variableName(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }

func (l *Links) add(s *v1.Service) {
	var created simtime.Time
	if !s.CreationTimestamp.IsZero() {
		created = simtime.From(s.CreationTimestamp.Time)
	}
	set := func(suffix, value string) {
		l.variables, l.created = append(l.variables, variableName(s.Name+"_"+suffix)+"="+value), append(l.created, created)
	}
	ip := s.Spec.ClusterIP
	set("SERVICE_HOST", ip)
	for i, port := range s.Spec.Ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(cmp.Or(port.Protocol, v1.ProtocolTCP)))
		url, link := protocol+"://"+net.JoinHostPort(ip, number), "PORT_"+number+"_"+protocol
		if i == 0 {
			set("SERVICE_PORT", number)
			set("PORT", url)
		}
		if port.Name != "" {
			set("SERVICE_PORT_"+port.Name, number)
		}
		set(link, url)
		set(link+"_PROTO", protocol)
		set(link+"_PORT", number)
		set(link+"_ADDR", ip)
	}
}

// maxLinks bounds the variables. Not many more would keep a real container from starting.
const maxLinks = 10_000

// Variables returns the NAME=value pairs of the Services that existed at a time. l is nil if they were not read.
// The caller must not change them.
func (l *Links) Variables(at simtime.Time) []string {
	if l == nil {
		return assumedLinks.variables
	}
	n, _ := slices.BinarySearchFunc(l.created, at, func(created, at simtime.Time) int { return cmp.Or(cmp.Compare(created, at), -1) })
	return l.variables[:min(n, maxLinks)]
}

// MayLackServices reports whether a real kubelet may give the pod more variables than l has. l is nil if the Services were not read.
func (t *Template) MayLackServices(l *Links) bool {
	if l == nil {
		return t.Spec.EnableServiceLinks == nil || *t.Spec.EnableServiceLinks
	}
	return l.Partial || len(l.variables) > maxLinks
}

// servicesIn returns each NAME of a $(NAME) in the word that only a Service could define.
func servicesIn(word string, defined []v1.EnvVar) (names []string) {
	if !strings.Contains(word, "$(") {
		return nil
	}
	expansion.Expand(word, func(name string) string {
		if shell.IsServiceVariable(name) && !slices.ContainsFunc(defined, func(e v1.EnvVar) bool { return e.Name == name }) {
			names = append(names, name)
		}
		return ""
	})
	return names
}

// ServiceReferences is servicesIn for all of a container's spec.
func ServiceReferences(c *v1.Container) (names []string) {
	for i, e := range c.Env {
		names = append(names, servicesIn(e.Value, c.Env[:i])...)
	}
	for _, word := range slices.Concat(c.Command, c.Args) {
		names = append(names, servicesIn(word, c.Env)...)
	}
	for _, m := range c.VolumeMounts {
		names = append(names, servicesIn(m.SubPathExpr, c.Env)...)
	}
	return names
}

// namesService reports whether the kubelet needs the Services to start a container.
func namesService(c *v1.Container) bool { return len(ServiceReferences(c)) > 0 }
