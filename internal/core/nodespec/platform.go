package nodespec

import (
	"cmp"
	"regexp"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
)

// KubeletVersion is the kubelet that is simulated.
const KubeletVersion = "v1.37.2"

// The operating systems that Kubernetes knows.
const (
	Linux   = string(v1.Linux)
	Windows = string(v1.Windows)
)

// DefaultArchitecture is that of a node that is given none.
const DefaultArchitecture = "amd64"

// Platform is what a machine reports of its software and processor. An empty field has a default.
type Platform struct {
	OS, Architecture       string
	OSImage, KernelVersion string
	KubeletVersion         string
	RuntimeVersion         string
	// UserNamespaces is set if the runtime can give a pod its own users.
	UserNamespaces bool
}

// platformIn leaves out the placeholders that KWOK writes for versions, and names that could not be a label's value.
func platformIn(info *v1.NodeSystemInfo) Platform {
	p := Platform{OSImage: info.OSImage, KernelVersion: info.KernelVersion}
	if len(validation.IsValidLabelValue(info.OperatingSystem)) == 0 {
		p.OS = info.OperatingSystem
	}
	if len(validation.IsValidLabelValue(info.Architecture)) == 0 {
		p.Architecture = info.Architecture
	}
	if !kwok.Wrote(info) {
		p.KubeletVersion = info.KubeletVersion
		p.RuntimeVersion = info.ContainerRuntimeVersion
	} else if strings.HasPrefix(p.KernelVersion, "kwok") {
		p.KernelVersion = ""
	}
	return p
}

// under returns p without what it says of another operating system.
func (p Platform) under(system string) Platform {
	if p.OS != "" && p.OS != system {
		p.OSImage = ""
		p.KernelVersion = ""
	}
	return p
}

// platformOf completes what a Node has with what its labels say, then with the group's platform, and then with
// the defaults. The label decides the operating system, since the scheduler and admission must agree on that.
func (s *Shape) platformOf(labels map[string]string, has Platform) Platform {
	system := cmp.Or(labels[v1.LabelOSStable], has.OS, s.Platform.OS, Linux)
	has = has.under(system)
	group := s.Platform.under(system)
	image, kernel := "Debian GNU/Linux 12 (bookworm)", "6.1.0"
	if system == Windows {
		image, kernel = "Windows Server 2022 Datacenter", "10.0.20348.2966"
	}
	return Platform{
		OS:             system,
		Architecture:   cmp.Or(has.Architecture, labels[v1.LabelArchStable], group.Architecture, DefaultArchitecture),
		OSImage:        cmp.Or(has.OSImage, group.OSImage, image),
		KernelVersion:  cmp.Or(has.KernelVersion, group.KernelVersion, kernel),
		KubeletVersion: cmp.Or(has.KubeletVersion, group.KubeletVersion, KubeletVersion),
		RuntimeVersion: cmp.Or(has.RuntimeVersion, group.RuntimeVersion, "containerd://2.4.2"),
		UserNamespaces: has.UserNamespaces,
	}
}

var windowsBuild = regexp.MustCompile(`^\d{1,9}\.\d{1,9}\.\d{1,9}`)

// kubeletLabels returns the labels that a kubelet on that platform gives its Node, and the group's.
// It mirrors initialNode in pkg/kubelet/kubelet_node_status.go.
func (s *Shape) kubeletLabels(name string, p Platform) map[string]string {
	labels := map[string]string{
		v1.LabelOSStable: p.OS, "beta.kubernetes.io/os": p.OS,
		v1.LabelArchStable: p.Architecture, "beta.kubernetes.io/arch": p.Architecture,
		GroupLabel: s.Group,
	}
	// A Node's name may be longer than a label's value.
	if len(name) <= 63 {
		labels[v1.LabelHostname] = name
	}
	if p.OS == Windows && windowsBuild.MatchString(p.KernelVersion) {
		labels[v1.LabelWindowsBuild] = windowsBuild.FindString(p.KernelVersion)
	}
	return labels
}

// KubeletLabels returns the labels that any kubelet gives its Node, and the group's. Those for the platform follow the ones in has.
func (s *Shape) KubeletLabels(name string, has map[string]string) map[string]string {
	return s.kubeletLabels(name, s.platformOf(has, Platform{}))
}

// machineUUID follows from the name alone, so a status shows which Node it was written for.
func machineUUID(name string) string { return UUID(draw.Key(0).Of(name)) }

func machineID(uuid string) string { return strings.ReplaceAll(uuid, "-", "") }

// Describe fills in the parts of a status that stay the same while a kubelet runs, for a new Node with these labels.
func (s *Shape) Describe(status *v1.NodeStatus, name string, labels map[string]string, bootID string) {
	s.describe(status, name, bootID, s.platformOf(labels, Platform{}), s.Gates.declaredFeatures())
}

func (s *Shape) describe(status *v1.NodeStatus, name, bootID string, p Platform, declared []string) {
	uuid := machineUUID(name)
	status.NodeInfo = v1.NodeSystemInfo{
		MachineID: machineID(uuid), SystemUUID: uuid, BootID: bootID,
		KernelVersion: p.KernelVersion, OSImage: p.OSImage, ContainerRuntimeVersion: p.RuntimeVersion,
		KubeletVersion: p.KubeletVersion, OperatingSystem: p.OS, Architecture: p.Architecture,
	}
	linux := p.OS != Windows
	if linux && s.Gates.Enabled(KubeletInUserNamespace) {
		status.NodeInfo.RunningInUserNamespace = new(false)
	}
	status.DaemonEndpoints.KubeletEndpoint.Port = int32(s.KubeletPort())
	status.Features = &v1.NodeFeatures{SupplementalGroupsPolicy: new(linux)}
	features := &v1.NodeRuntimeHandlerFeatures{RecursiveReadOnlyMounts: new(linux), UserNamespaces: new(p.UserNamespaces)}
	handler := "runc"
	if !linux {
		handler = "runhcs-wcow-process"
	}
	status.RuntimeHandlers = []v1.NodeRuntimeHandler{{Features: features}, {Name: handler, Features: features}}
	status.DeclaredFeatures = declared
}

// Digest stands for a part of a status, so that a change in it shows though it is not kept.
type Digest = draw.Key

// digestOfDescription covers what describe writes, but for what differs between machines that are alike.
func digestOfDescription(status *v1.NodeStatus) Digest {
	var d Digest
	flag := func(set *bool) {
		switch {
		case set == nil:
			d = d.N(0)
		case *set:
			d = d.N(1)
		default:
			d = d.N(2)
		}
	}
	info := &status.NodeInfo
	d = d.Of(info.KernelVersion).Of(info.OSImage).Of(info.ContainerRuntimeVersion).Of(info.KubeletVersion)
	d = d.Of(info.OperatingSystem).Of(info.Architecture).N(uint64(status.DaemonEndpoints.KubeletEndpoint.Port))
	flag(new(info.MachineID == machineID(info.SystemUUID)))
	flag(info.RunningInUserNamespace)
	if status.Features != nil {
		flag(status.Features.SupplementalGroupsPolicy)
	}
	for _, handler := range status.RuntimeHandlers {
		d = d.Of(handler.Name)
		if handler.Features != nil {
			flag(handler.Features.RecursiveReadOnlyMounts)
			flag(handler.Features.UserNamespaces)
		}
	}
	for _, feature := range status.DeclaredFeatures {
		d = d.Of(feature)
	}
	return d
}

func digestOfImages(images []v1.ContainerImage) Digest {
	var d Digest
	for _, image := range images {
		d = d.N(uint64(image.SizeBytes))
		for _, name := range image.Names {
			d = d.Of(name)
		}
	}
	return d
}
