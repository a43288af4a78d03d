package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// kwokOnlyFlags are taken, so that a manifest of KWOK's starts, and named in the log.
var kwokOnlyFlags = []string{"enable-crds", "tracing-endpoint", "tracing-sampling-rate-per-million"}

// defineKWOK adds the flags of KWOK v0.8.0 that kubeletsim would not have otherwise.
func (f *SimulatorFlags) defineKWOK(s *pflag.FlagSet) {
	define(f, s.String, "cidr", "groups.podCIDR", "", "as --pod-cidr, but when the `range` is used up addresses go on from the default one")
	define(f, s.String, "node-ip", "advertise.ip", "", "one `address` for all nodes, but for adopted ones that came with theirs (default one for each)")
	define(f, s.String, "node-name", "advertise.hostname", "", "one host `name` for all nodes that have none (default each Node's name)")
	define(f, s.Uint16, "node-port", "advertise.port", 0,
		"the kubelet's `port` in the Nodes; the kubelet's API and /healthz are then served on it, on all interfaces (default 10250, and nothing listens)")
	define(f, s.String, "server-address", "server.address", "", "serve those on this `[host]:port`, in place of --node-port")
	define(f, s.String, "tls-cert-file", "server.certFile", "", "certificate `file` for HTTPS on that port (default a self-signed one)")
	define(f, s.String, "tls-private-key-file", "server.keyFile", "", "the key `file` of that certificate")
	asSeconds := func(name string, value uint32, usage string) *seconds {
		return (*seconds)(s.Uint32(name, value, usage))
	}
	define(f, asSeconds, "node-lease-duration-seconds", "leaseDuration", 40, "the `seconds` that a Lease lasts; it is renewed after a quarter of them")
	define(f, s.String, "disregard-status-with-label-selector", "disregard.labelSelector", "",
		"never write the status of the pods and Nodes whose labels match this `selector`")
	define(f, s.String, "disregard-status-with-annotation-selector", "disregard.annotationSelector", "", "the same, for a `selector` of annotations")
	for _, name := range kwokOnlyFlags {
		s.String(name, "", "ignored")
		s.Lookup(name).Hidden = true
	}
}

// seconds is a flag that counts them, for a setting that is a duration.
type seconds uint32

// MarshalText leaves the default for KWOK's 0, which means no Lease: there is always one.
func (s *seconds) MarshalText() ([]byte, error) {
	if *s == 0 {
		return nil, nil
	}
	return fmt.Appendf(nil, "%ds", *s), nil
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

// takeKWOK gives the flags that were not given the values of a KwokConfiguration, and adds them to origins.
func (f *SimulatorFlags) takeKWOK(file *configfile.File, origins map[string]string) error {
	for _, option := range file.KWOK.Options {
		if f.given(option.Flag) || option.Flag == "cidr" && f.given("pod-cidr") {
			continue
		}
		if err := f.set.Lookup(option.Flag).Value.Set(option.Value); err != nil {
			return fmt.Errorf("%s: %s is out of range; see --%s in 'kubeletsim run --help'", option.Origin, usertext.Quote(option.Value), option.Flag)
		}
		origins[option.Flag] = option.Origin
	}
	return nil
}

// finishKWOK does what KWOK's flags do beyond filling one field each.
func (f *SimulatorFlags) finishKWOK(p *Plan) error {
	text := func(flag string) string { return f.set.Lookup(flag).Value.String() }
	if text("cidr") != "" && text("pod-cidr") != "" {
		return errors.New("--cidr and --pod-cidr both give the pods' range; leave one out")
	}
	if text("manage-single-node") != "" && text("manage-nodes-with-label-selector")+text("manage-nodes-with-annotation-selector") != "" {
		return errors.New("the --manage flags conflict; give --manage-all-nodes, or --manage-single-node, or selectors")
	}
	if text("node-port") != "0" && p.Config.Server.Address == "" {
		p.Config.Server.Address = ":" + strconv.Itoa(p.Config.Advertise.Port)
	}
	for _, i := range p.served {
		if group := &p.Config.Groups[i]; text("cidr") != "" && group.PodCIDR == text("cidr") {
			group.PodCIDROverflows = true
		}
	}
	for _, name := range kwokOnlyFlags {
		if f.given(name) {
			p.Notes = append(p.Notes, "ignoring --"+name+", which only KWOK has a use for")
		}
	}
	return nil
}
