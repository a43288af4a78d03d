package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// kwokFlags are those of KWOK v0.8.0 that kubeletsim would not have otherwise.
type kwokFlags struct {
	cidr, nodeIP, nodeName           string
	nodePort                         uint16
	leaseSeconds                     uint32
	serverAddress, certFile, keyFile string
	disregard                        kubeletsim.Disregard
}

// kwokOnlyFlags are taken, so that a manifest of KWOK's starts, and named in the log.
var kwokOnlyFlags = []string{"enable-crds", "tracing-endpoint", "tracing-sampling-rate-per-million"}

func (k *kwokFlags) addTo(s *pflag.FlagSet) {
	s.StringVar(&k.cidr, "cidr", "", "as --pod-cidr, but when the `range` is used up addresses go on from the default one")
	s.StringVar(&k.nodeIP, "node-ip", "", "one `address` for all nodes, but for adopted ones that came with theirs (default one for each)")
	s.StringVar(&k.nodeName, "node-name", "", "one host `name` for all nodes that have none (default each Node's name)")
	s.Uint16Var(&k.nodePort, "node-port", 0, "the kubelet's `port` in the Nodes; the kubelet's API and /healthz are then served on it, on all interfaces (default 10250, and nothing listens)")
	s.StringVar(&k.serverAddress, "server-address", "", "serve those on this `[host]:port`, in place of --node-port")
	s.StringVar(&k.certFile, "tls-cert-file", "", "certificate `file` for HTTPS on that port (default a self-signed one)")
	s.StringVar(&k.keyFile, "tls-private-key-file", "", "the key `file` of that certificate")
	s.Uint32Var(&k.leaseSeconds, "node-lease-duration-seconds", 40, "the `seconds` that a Lease lasts; it is renewed after a quarter of them")
	s.StringVar(&k.disregard.LabelSelector, "disregard-status-with-label-selector", "", "never write the status of the pods and Nodes whose labels match this `selector`")
	s.StringVar(&k.disregard.AnnotationSelector, "disregard-status-with-annotation-selector", "", "the same, for a `selector` of annotations")
	for _, name := range kwokOnlyFlags {
		s.String(name, "", "ignored")
		s.Lookup(name).Hidden = true
	}
}

// verbosity is -v, which also takes KWOK's levels. Those below its INFO say more.
type verbosity struct{ pflag.Value }

func (v verbosity) Set(text string) error {
	switch strings.ToUpper(text) {
	case "DEBUG":
		text = "4"
	case "INFO", "WARN", "ERROR":
		text = "0"
	}
	return v.Value.Set(strings.TrimPrefix(text, "-"))
}

// applyKWOK gives the flags that were not given the values of a KwokConfiguration. It returns what is ignored.
func (f *SimulatorFlags) applyKWOK(file configfile.KWOK) (notes []string, _ error) {
	for _, o := range file.Options {
		if !f.given(o.Flag) {
			if err := f.set.Lookup(o.Flag).Value.Set(o.Value); err != nil {
				return nil, o.Errorf("%s is out of range; see --%s in 'kubeletsim run --help'", usertext.Quote(o.Value), o.Flag)
			}
		}
	}
	notes = file.Notes
	for _, name := range kwokOnlyFlags {
		if f.given(name) {
			notes = append(notes, "ignoring --"+name+", which only KWOK has a use for")
		}
	}
	return notes, nil
}

func (f *SimulatorFlags) addKWOK(c *kubeletsim.Config) (err error) {
	k := &f.kwok
	c.Disregard, c.LeaseDuration = k.disregard, time.Duration(k.leaseSeconds)*time.Second
	c.Advertise = kubeletsim.Advertise{Hostname: k.nodeName, Port: k.nodePort}
	if k.nodeIP != "" {
		if c.Advertise.IP, err = netip.ParseAddr(k.nodeIP); err != nil {
			return fmt.Errorf("--node-ip: %s is no address; write it like 10.0.0.1", usertext.Quote(k.nodeIP))
		}
	}
	switch {
	case k.cidr == "", c.PodCIDR.IsValid() && !f.given("cidr"):
		return nil
	case f.podCIDR != "":
		return errors.New("--cidr and --pod-cidr both give the pods' range; leave one out")
	}
	c.PodCIDR, err = parseRange("--cidr", k.cidr)
	c.PodCIDROverflows = true
	return err
}

// nodeAddress returns where the node port listens, or "". It is for a kubelet's probes, so no host means all.
func (k *kwokFlags) nodeAddress() (string, error) {
	switch {
	case (k.certFile == "") != (k.keyFile == ""):
		return "", errors.New("--tls-cert-file and --tls-private-key-file go together; give both, or neither")
	case k.serverAddress == "" && k.nodePort == 0:
		return "", nil
	}
	host, port, err := splitAddress("--server-address", cmp.Or(k.serverAddress, ":"+strconv.Itoa(int(k.nodePort))))
	return net.JoinHostPort(host, port), err
}
