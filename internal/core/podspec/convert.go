package podspec

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"unique"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/qos"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/weakcache"
)

const (
	// tokenVolume is what a template calls the service account's volume, to
	// whose name the API server adds a random suffix.
	tokenVolume    = "kube-api-access-"
	tokenSuffixLen = 5

	// ThisNode stands, in a template's node affinity, for the name of the pod's
	// node: DaemonSet pods differ in nothing else. It is no valid node name.
	ThisNode = "(this node)"
)

// Converter turns API pods into Pods. It is safe for concurrent use.
type Converter struct {
	Rules     *behavior.Rules
	Disregard kwok.Disregard
	templates weakcache.Cache[templateKey, Template]
}

type templateKey struct {
	spec     [sha256.Size]byte
	behavior string
	qos      v1.PodQOSClass
}

// Convert takes in's spec and metadata for its own; the caller must not use
// them again.
func (c *Converter) Convert(in *v1.Pod) *Pod {
	p := &Pod{
		Namespace:       unique.Make(in.Namespace).Value(),
		Name:            in.Name,
		UID:             in.UID,
		ResourceVersion: ParseVersion(in.ResourceVersion),
		Generation:      in.Generation,
		Created:         simtime.From(in.CreationTimestamp.Time),
		Phase:           unique.Make(in.Status.Phase).Value(),
		Metadata:        uint32(hashMap("labels", in.Labels) + hashMap("annotations", in.Annotations)),
		Deleted:         in.DeletionTimestamp != nil,
		OfDaemonSet:     OfDaemonSet(in),
		HasFinalizers:   len(in.Finalizers) > 0,
		Job:             jobKindOf(in),
		Disregarded:     c.Disregard.Matches(&in.ObjectMeta),
	}
	if in.DeletionGracePeriodSeconds != nil {
		p.DeletionGrace = *in.DeletionGracePeriodSeconds
	}
	behaviors, problems := c.Rules.Resolve(in)
	rare := Rare{
		Hostname:   in.Spec.Hostname,
		OSLabel:    in.Labels[v1.LabelOSStable],
		HeldAtBoot: heldAtBoot(in),
		Gates:      gateStatuses(in),
		Reason:     in.Status.Reason,
		Message:    in.Status.Message,
		Problems:   problems,
		Faults:     fault.ReadPod(in),
		Changed:    in.Annotations[behavior.ChangedAnnotation],
	}
	rare.BackedByDRA = backedByDRA(in)
	rare.Disrupted = len(rare.Gates) > 0 && slices.ContainsFunc(in.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.DisruptionTarget })
	if rare.Faults != nil && rare.Faults.Problem != nil {
		rare.Problems = append(rare.Problems, behavior.Problem{Annotation: fault.Annotation, Message: rare.Faults.Problem.Error()})
	}
	claims := normalise(&in.Spec, p)

	// A decoded spec always encodes again.
	encoded, _ := in.Spec.Marshal()
	class := qos.GetPodQOS(in)
	p.Template = c.templates.Get(templateKey{sha256.Sum256(encoded), behaviors.Fingerprint(), class}, func() *Template {
		return compile(in.Spec, class, behaviors)
	})

	rare.Names = ownNames(in, p.Template, claims)
	if p.Template.ReadsMetadata {
		rare.Labels, rare.Annotations = in.Labels, in.Annotations
	}
	if rare.Hostname != "" || rare.OSLabel != "" || rare.HeldAtBoot != "" || rare.Reason != "" || rare.Message != "" || p.Template.ReadsMetadata ||
		len(rare.Names)+len(rare.BackedByDRA)+len(rare.Gates)+len(rare.Problems) > 0 || rare.Faults != nil || rare.Changed != "" {
		p.rare = new(rare)
	}
	return p
}

// OfDaemonSet reports whether a DaemonSet controls a pod.
func OfDaemonSet(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// ParseVersion reads a resource version, which API servers make comparable
// within a resource. It returns 0 for anything else.
func ParseVersion(version string) uint64 {
	n, _ := strconv.ParseUint(version, 10, 64)
	return n
}

func hashMap(salt string, m map[string]string) (sum uint64) {
	for k, v := range m {
		sum += draw.Key(0).Of(salt).Of(k).Of(v).Uint64()
	}
	return sum
}

func gateStatuses(in *v1.Pod) (gates []v1.ConditionStatus) {
	for _, gate := range in.Spec.ReadinessGates {
		var status v1.ConditionStatus
		for i := range in.Status.Conditions {
			if c := &in.Status.Conditions[i]; c.Type == gate.ConditionType {
				status = c.Status
				break
			}
		}
		gates = append(gates, status)
	}
	return gates
}

// normalise takes out of spec what differs between the pods of one workload.
// It returns the claim names that it took, by volume.
func normalise(spec *v1.PodSpec, p *Pod) (claims map[string]string) {
	anonymiseAffinity(spec)
	spec.NodeName, spec.Hostname = "", ""
	// A StatefulSet puts its claims first, in the random order of a map.
	claimsEnd := 0
	for claimsEnd < len(spec.Volumes) && spec.Volumes[claimsEnd].PersistentVolumeClaim != nil {
		claimsEnd++
	}
	slices.SortFunc(spec.Volumes[:claimsEnd], func(a, b v1.Volume) int { return strings.Compare(a.Name, b.Name) })
	token := ""
	for i := range spec.Volumes {
		v := &spec.Volumes[i]
		switch suffix, ok := strings.CutPrefix(v.Name, tokenVolume); {
		case v.PersistentVolumeClaim != nil:
			if claims == nil {
				claims = map[string]string{}
			}
			claims[v.Name], v.PersistentVolumeClaim.ClaimName = v.PersistentVolumeClaim.ClaimName, ""
		case ok && len(suffix) == tokenSuffixLen && v.Projected != nil && token == "":
			copy(p.tokenSuffix[:], suffix)
			token, v.Name = v.Name, tokenVolume
		}
	}
	for c := range containers(spec) {
		for i := range c.VolumeMounts {
			if c.VolumeMounts[i].Name == token {
				c.VolumeMounts[i].Name = tokenVolume
			}
		}
	}
	return claims
}

func anonymiseAffinity(spec *v1.PodSpec) {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return
	}
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if i := slices.Index(field.Values, spec.NodeName); i >= 0 && field.Key == metav1.ObjectNameField {
				field.Values[i] = ThisNode
			}
		}
	}
}

func ownNames(in *v1.Pod, t *Template, claims map[string]string) (names map[int]string) {
	for i, ref := range t.Refs {
		if ref.Name != "" {
			continue
		}
		if names == nil {
			names = map[int]string{}
		}
		switch {
		case ref.Kind == ResourceClaim:
			for _, made := range in.Status.ResourceClaimStatuses {
				if made.Name == ref.Alias {
					names[i] = NoClaimNeeded
					if made.ResourceClaimName != nil {
						names[i] = *made.ResourceClaimName
					}
				}
			}
		case claims[ref.Alias] != "":
			names[i] = claims[ref.Alias]
		default: // a generic ephemeral volume
			names[i] = in.Name + "-" + ref.Alias
		}
	}
	return names
}
