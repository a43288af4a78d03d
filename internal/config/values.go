package config

import (
	"cmp"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// field parses the value at a path. After a mistake its methods return a
// harmless value, so that one run reports all mistakes.
type field struct {
	path Path
	errs *Errors
}

func (f field) at(steps ...any) field { return field{f.path.At(steps...), f.errs} }

func (f field) failf(format string, args ...any) { f.errs.Addf(f.path, format, args...) }

func oneOf[T ~string](f field, what string, word T, choices []T) {
	if slices.Contains(choices, word) {
		return
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	f.failf("unknown %s %s; %s", what, usertext.Quote(string(word)), usertext.Suggest(string(word), names))
}

func (f field) between(number, least, most int) int {
	if number < least || number > most {
		f.failf("it cannot be %d; give a number from %d to %d", number, least, most)
		return least
	}
	return number
}

func (f field) duration(text Duration, byDefault, least time.Duration) time.Duration {
	if text == "" {
		return byDefault
	}
	d, err := time.ParseDuration(strings.TrimSpace(string(text)))
	switch {
	case err != nil:
		f.failf("%s is not a duration; write one with its unit, such as 30s or 1h30m", usertext.Quote(string(text)))
	case d < least:
		f.failf("%v is too short; write %v or more", d, least)
	default:
		return d
	}
	return byDefault
}

func (f field) runTime(text Duration, byDefault time.Duration) time.Duration {
	if strings.EqualFold(strings.TrimSpace(string(text)), "forever") {
		return simtime.Forever
	}
	return f.duration(text, byDefault, 0)
}

// capacity parses how much of a resource a node has.
func (f field) capacity(name v1.ResourceName, text Quantity) resource.Quantity {
	_, standard := nodespec.DefaultCapacity()[name]
	extended := nodespec.IsExtended(name)
	hugePages := nodespec.IsHugePages(name)
	inBytes := hugePages || name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage
	trimmed := strings.TrimSpace(string(text))
	q, err := usertext.Quantity(trimmed)
	switch {
	case !standard && !extended && !hugePages, len(validation.IsQualifiedName(string(name))) > 0:
		f.failf("not the name of an extended resource; write one that has a domain, such as nvidia.com/gpu")
	case err != nil:
		f.failf("%v", err)
	case q.Sign() < 0 || q.AsApproximateFloat64() > math.MaxInt64/1000:
		f.failf("it cannot be %s; give an amount from 0 to 8Pi", trimmed)
	case (extended || name == v1.ResourcePods) && q.MilliValue()%1000 != 0:
		f.failf("it cannot be %s; give a whole number", trimmed)
	case inBytes && strings.HasSuffix(trimmed, "m") && q.Value() < 1<<20:
		// A large amount may end in m by right: that is how 1.1Gi is printed.
		f.failf("%s is in thousandths of a byte; write Mi or M for megabytes", usertext.Quote(trimmed))
	}
	return q
}

const labelSyntax = "up to 63 letters and digits, with '-', '_' or '.' between them"

func (f field) label(key, value string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		f.failf("%s is not a valid key; write %s, after an optional domain and slash", usertext.Quote(key), labelSyntax)
	}
	f.labelValue(value)
}

func (f field) labelValue(value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		f.failf("%s is not a valid value; write %s", usertext.Quote(value), labelSyntax)
	}
}

func (f field) taint(text Taint) v1.Taint {
	pair, effect, found := strings.Cut(string(text), ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := v1.Taint{Key: key, Value: value, Effect: v1.TaintEffect(effect)}
	if !found {
		f.failf("%s has no effect; write it like dedicated=gpu:NoSchedule, or gpu:NoSchedule", usertext.Quote(string(text)))
		return taint
	}
	f.label(key, value)
	oneOf(f, "effect", taint.Effect, []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute})
	return taint
}

func (f field) hostname(name string) string {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		f.failf("%s is not a valid name; use lower-case letters and digits, with '-' or '.' between them", usertext.Quote(name))
	}
	return name
}

func (f field) selectors(s Selectors) (byLabel, byAnnotation labels.Selector) {
	byLabel, err := labels.Parse(s.LabelSelector)
	if err != nil {
		f.at("labelSelector").failf("the label selector is not valid: %.200v; write it like type=fake,zone!=b", usertext.Printable(err.Error()))
	}
	byAnnotation, err = labels.Parse(s.AnnotationSelector)
	if err != nil {
		f.at("annotationSelector").failf("the annotation selector is not valid: %.200v; write it like kwok.x-k8s.io/node=fake", usertext.Printable(err.Error()))
	}
	return byLabel, byAnnotation
}

func (f field) nodeIP(text string) netip.Addr {
	ip, err := netip.ParseAddr(text)
	if text != "" && (err != nil || ip.IsUnspecified() || ip.IsMulticast() || ip.Zone() != "" || ip.Is4In6()) {
		f.failf("%s is no address that a node can have; write it like 10.0.0.1", usertext.Quote(text))
	}
	return ip
}

func (f field) cidr(text string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case text == "":
	case err != nil:
		f.failf("%s is not an address range; write it like 10.128.0.0/14", usertext.Quote(text))
	case !prefix.Masked().Addr().Next().IsGlobalUnicast():
		f.failf("the API server does not take the addresses of %s for nodes or pods; use a range such as 10.128.0.0/14", prefix)
	}
	return prefix.Masked()
}

// listenAddress returns "" for a port that was not asked for.
func (f field) listenAddress(text, defaultHost string) string {
	if text == "" {
		return ""
	}
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		f.failf("%s is no address; write it like :8080 or 0.0.0.0:8080", usertext.Quote(text))
	}
	return net.JoinHostPort(cmp.Or(host, defaultHost), port)
}
