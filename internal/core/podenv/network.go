package podenv

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// The cluster's names are as kubeadm sets them up. The node's name server has an address that is reserved for documentation.
const (
	clusterDomain = "cluster.local"
	clusterDNS    = "10.96.0.10"
	nodeDNS       = "192.0.2.53"

	// NodeResolver is a node's own /etc/resolv.conf.
	NodeResolver = "nameserver " + nodeDNS + "\n"

	loopback = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
)

// hostAndDomain returns the pod's short name, and the domain that its subdomain gives it, if any.
func (s *Scope) hostAndDomain() (host, domain string) {
	const maxLabel = 63
	spec := &s.Template.Spec
	host = cmp.Or(*cmp.Or(spec.HostnameOverride, new("")), s.Pod.Rare().Hostname, s.Pod.Name)
	if spec.Subdomain != "" && spec.HostnameOverride == nil {
		domain = spec.Subdomain + "." + s.Pod.Namespace + ".svc." + clusterDomain
	}
	return strings.TrimRight(host[:min(len(host), maxLabel)], "-."), domain
}

// Hostname returns the name that the pod's containers have for their host.
func (s *Scope) Hostname() string {
	switch host, domain := s.hostAndDomain(); {
	case s.Template.Spec.HostNetwork:
		return s.NodeName
	case domain != "" && isSet(s.Template.Spec.SetHostnameAsFQDN):
		return host + "." + domain
	default:
		return host
	}
}

// PodIPs returns the pod's addresses.
func (s *Scope) PodIPs() []string { return addressTexts(s.PodIP, s.SecondPodIP) }

func addressTexts(first, second netip.Addr) []string {
	switch {
	case !first.IsValid():
		return nil
	case !second.IsValid():
		return []string{first.String()}
	default:
		return []string{first.String(), second.String()}
	}
}

// CheckHostname returns why the kernel would not take the pod's host name, or nil.
// It mirrors GetNodenameForKernel in pkg/kubelet/util/util.go.
func (s *Scope) CheckHostname() error {
	const longest = 64
	if name := s.Hostname(); len(name) > longest && !s.Template.Spec.HostNetwork {
		return fmt.Errorf("failed to construct FQDN from pod hostname and cluster domain, "+
			"FQDN %s is too long (%d characters is the max, %d characters requested)", name, longest, len(name))
	}
	return nil
}

// NodeHosts returns the node's own /etc/hosts.
func (s *Scope) NodeHosts() string { return fmt.Sprintf("%s%s\t%s\n", loopback, s.NodeIP, s.NodeName) }

// Hosts returns the /etc/hosts that a kubelet writes for the pod.
func (s *Scope) Hosts() string {
	var b strings.Builder
	spec := &s.Template.Spec
	if spec.HostNetwork {
		b.WriteString("# Kubernetes-managed hosts file (host network).\n" + s.NodeHosts())
	} else {
		names, domain := s.hostAndDomain()
		if domain != "" {
			names += "." + domain + "\t" + names
		}
		fmt.Fprintf(&b, "# Kubernetes-managed hosts file.\n%sfe00::0\tip6-localnet\nfe00::0\tip6-mcastprefix\nfe00::1\tip6-allnodes\nfe00::2\tip6-allrouters\n", loopback)
		for _, ip := range s.PodIPs() {
			b.WriteString(ip + "\t" + names + "\n")
		}
	}
	if len(spec.HostAliases) > 0 {
		b.WriteString("\n# Entries added by HostAliases.\n")
	}
	for _, alias := range spec.HostAliases {
		b.WriteString(alias.IP + "\t" + strings.Join(alias.Hostnames, "\t") + "\n")
	}
	return b.String()
}

// resolver is the content of a resolv.conf, and what the kubelet says about the parts that it left out.
type resolver struct {
	servers, searches, options []string
	warnings                   []string
}

// resolver merges the pod's own settings into those of its DNS policy.
// It mirrors GetPodDNS in pkg/kubelet/network/dns/dns.go.
func (s *Scope) resolver() (r resolver) {
	spec := &s.Template.Spec
	switch {
	case spec.DNSPolicy == v1.DNSNone:
	case spec.DNSPolicy == v1.DNSDefault, spec.HostNetwork && spec.DNSPolicy != v1.DNSClusterFirstWithHostNet:
		r.servers = []string{nodeDNS}
	default:
		r.servers, r.options = []string{clusterDNS}, []string{"ndots:5"}
		r.searches = []string{s.Pod.Namespace + ".svc." + clusterDomain, "svc." + clusterDomain, clusterDomain}
	}
	if own := spec.DNSConfig; own != nil {
		r.servers = appendNew(r.servers, own.Nameservers)
		r.searches = appendNew(r.searches, own.Searches)
		r.options = mergeOptions(r.options, own.Options)
		r.fitLimits()
	}
	return r
}

// fitLimits drops the last name servers and search domains until the rest fit.
// It mirrors formDNSConfigFitsLimits in pkg/kubelet/network/dns/dns.go.
func (r *resolver) fitLimits() {
	const maxServers, maxSearches, maxSearchLine = 3, 32, 2048
	if len(r.servers) > maxServers {
		r.servers = r.servers[:maxServers]
		r.warnings = append(r.warnings,
			"Nameserver limits were exceeded, some nameservers have been omitted, the applied nameserver line is: "+strings.Join(r.servers, " "))
	}
	wanted := len(r.searches)
	for len(r.searches) > maxSearches || len(strings.Join(r.searches, " ")) > maxSearchLine {
		r.searches = r.searches[:len(r.searches)-1]
	}
	if len(r.searches) < wanted {
		r.warnings = append(r.warnings,
			"Search Line limits were exceeded, some search paths have been omitted, the applied search line is: "+strings.Join(r.searches, " "))
	}
}

// ResolverWarnings returns the messages of the kubelet's DNSConfigForming events.
func (s *Scope) ResolverWarnings() []string { return s.resolver().warnings }

// Resolver returns the pod's /etc/resolv.conf, laid out as containerd does it.
func (s *Scope) Resolver() string {
	r := s.resolver()
	var b strings.Builder
	line := func(key string, values ...string) {
		if len(values) > 0 {
			b.WriteString(key + " " + strings.Join(values, " ") + "\n")
		}
	}
	line("search", r.searches...)
	for _, server := range r.servers {
		line("nameserver", server)
	}
	line("options", r.options...)
	return b.String()
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// mergeOptions replaces each option that is named again.
func mergeOptions(options []string, own []v1.PodDNSConfigOption) []string {
	places := map[string]int{}
	for i, option := range options {
		name, _, _ := strings.Cut(option, ":")
		places[name] = i
	}
	for _, option := range own {
		text := option.Name
		if option.Value != nil && *option.Value != "" {
			text += ":" + *option.Value
		}
		if i, named := places[option.Name]; named {
			options[i] = text
		} else {
			places[option.Name], options = len(options), append(options, text)
		}
	}
	return options
}
