package podspec_test

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/kubelet/envvars"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

func TestServiceVariablesAgreeWithUpstream(t *testing.T) {
	service := func(name, ip string, ports ...v1.ServicePort) *v1.Service {
		return &v1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.ServiceSpec{ClusterIP: ip, Ports: ports}}
	}
	services := []*v1.Service{
		service("web", "10.0.0.1", v1.ServicePort{Port: 80}),
		service("kube-dns", "10.0.0.10", v1.ServicePort{Name: "dns", Port: 53, Protocol: v1.ProtocolUDP}, v1.ServicePort{Name: "dns-tcp", Port: 53}),
		service("6-a", "fd00::1", v1.ServicePort{Name: "s", Port: 9, Protocol: v1.ProtocolSCTP}),
		service("headless", v1.ClusterIPNone, v1.ServicePort{Port: 80}),
		service("external", ""),
	}
	var want []string
	for _, e := range envvars.FromServices(services) {
		if want = append(want, e.Name+"="+e.Value); !shell.IsServiceVariable(e.Name) {
			t.Errorf("a script that reads %s would not wait for it", e.Name)
		}
	}
	got := slices.Sorted(slices.Values(podspec.ServicesObject(services).Links.Variables(simtime.Never)))
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
