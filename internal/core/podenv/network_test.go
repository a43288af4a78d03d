package podenv_test

import (
	"net/netip"
	"strings"
	"testing"
)

func TestHosts(t *testing.T) {
	for spec, want := range map[string]string{
		"":                              "ip6-allrouters\n10.0.0.2\tpod\n",
		"hostname: own, subdomain: web": "\n10.0.0.2\town.web.ns.svc.cluster.local\town\n",
		"hostNetwork: true":             "ip6-loopback\n240.0.0.2\tnode\n",
		"hostAliases: [{ip: 192.0.2.1, hostnames: [a, b]}]": "\tpod\n\n# Entries added by HostAliases.\n192.0.2.1\ta\tb\n",
	} {
		s := scopeOf(parse(t, spec))
		s.PodIP = netip.MustParseAddr("10.0.0.2")
		if got := s.Hosts(); !strings.HasPrefix(got, "# Kubernetes-managed hosts file") || !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want it to end with %q", spec, got, want)
		}
	}
}

func TestResolver(t *testing.T) {
	const cluster = "search ns.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.96.0.10\n"
	for spec, want := range map[string]string{
		"dnsPolicy: ClusterFirst":                                                                     cluster + "options ndots:5\n",
		"dnsPolicy: ClusterFirstWithHostNet, hostNetwork: true":                                       cluster + "options ndots:5\n",
		"dnsPolicy: ClusterFirst, hostNetwork: true":                                                  "nameserver 192.0.2.53\n",
		"dnsPolicy: Default":                                                                          "nameserver 192.0.2.53\n",
		"dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1], searches: [a, b]}":                    "search a b\nnameserver 192.0.2.1\n",
		`dnsConfig: {searches: [cluster.local], options: [{name: edns0}, {name: ndots, value: "2"}]}`: cluster + "options ndots:2 edns0\n",
		"dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3]}":                                 cluster + "nameserver 192.0.2.1\nnameserver 192.0.2.2\noptions ndots:5\n",
	} {
		if got := scopeOf(parse(t, spec)).Resolver(); got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
