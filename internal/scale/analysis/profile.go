package analysis

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// library matches the functions that controllers share. Their cost is that of whoever calls them:
// a lister is not at fault for being asked for the whole namespace.
var library = regexp.MustCompile(`^(` + strings.Join([]string{
	`k8s\.io/(api|apimachinery|apiserver|client-go|component-base|component-helpers|endpointslice|klog|kube-openapi|utils)[./]`,
	`k8s\.io/kubernetes/pkg/(controller\.|api/|apis/|util/)`,
	`sigs\.k8s\.io/(controller-runtime|json|randfill|structured-merge-diff|yaml)[./]`,
	`(golang\.org|google\.golang\.org|go\.opentelemetry\.io|go\.uber\.org|go\.yaml\.in|gopkg\.in)/`,
	`github\.com/(davecgh|evanphx|fxamacker|go-logr|gogo|golang|google/(cel-go|go-cmp|uuid)|json-iterator|modern-go|prometheus)[./]`,
	`.*/(listers|informers|clientset)/`,
}, "|") + `)`)

// standard matches a package of Go's own, whose path has no domain.
var standard = regexp.MustCompile(`^(type:|\w+$|` +
	`(bufio|bytes|cmp|compress|container|context|crypto|encoding|errors|fmt|hash|internal|io|iter|log|maps|math|mime|net|os|path|` +
	`reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|text|time|unicode|unique|vendor|weak)[./])`)

// plumbing matches what starts a goroutine, and says nothing of its work.
var plumbing = regexp.MustCompile(`^(runtime\.goexit|sync\.|k8s\.io/apimachinery/pkg/util/wait\.|golang\.org/x/sync/)`)

// inner matches what the compiler adds to a function's name for its closures, wrappers and type arguments.
var inner = regexp.MustCompile(`\[.*\]|(\.(func|gowrap|deferwrap)\d+|-range\d+|-fm).*$`)

// place is where samples are charged.
type place struct {
	function string
	// own is true for the controller's own code, which is charged with the libraries that it calls.
	// Any other place is the root of a goroutine that runs no such code, as the decoding of a watch does.
	own bool
}

// tally is one kind of profile of a step, as numbers of samples.
type tally struct {
	// self counts each sample once, at its innermost own function, and under counts it at all of them.
	self, under map[place]float64
	// depth is the most own functions that were seen above each.
	depth map[place]int
	total float64
	// ballast counts the samples with no own code, but for garbage collection.
	ballast float64
	// weight is what one sample adds to a disturbance, in seconds or in bytes.
	weight float64
}

// The types of samples that are read.
const (
	cpuSamples   = "cpu"
	allocSamples = "alloc_space"
)

// newTally returns nil if there is no such profile, or it is empty.
func newTally(data []byte, sampleType string, disturbances int) *tally {
	p, err := profile.ParseData(data)
	if err != nil || p.Period <= 0 || disturbances <= 0 {
		return nil
	}
	index, err := p.SampleIndexByName(sampleType)
	if err != nil {
		return nil
	}
	t := &tally{self: map[place]float64{}, under: map[place]float64{}, depth: map[place]int{}, weight: float64(p.Period) / float64(disturbances)}
	if sampleType == cpuSamples {
		t.weight /= 1e9
	}
	known := places{}
	for _, s := range p.Sample {
		if s.Value[index] > 0 {
			t.add(known.of(s), float64(s.Value[index])/float64(p.Period))
		}
	}
	if t.total == 0 {
		return nil
	}
	return t
}

func (t *tally) add(stack []place, samples float64) {
	t.total += samples
	if len(stack) == 0 {
		return
	}
	t.self[stack[0]] += samples
	for i, at := range stack {
		t.under[at] += samples
		t.depth[at] = max(t.depth[at], len(stack)-1-i)
	}
	if !stack[0].own && !strings.HasPrefix(stack[0].function, "runtime.gc") {
		t.ballast += samples
	}
}

// places remembers the place of each name in a profile. That of plumbing is empty.
type places map[string]place

func (known places) named(name string) place {
	at, seen := known[name]
	if !seen && !plumbing.MatchString(name) {
		at.function = inner.ReplaceAllString(name, "")
		at.own = !library.MatchString(at.function) && !standard.MatchString(at.function)
	}
	known[name] = at
	return at
}

// of returns a sample's own functions from the innermost outward, each once, or else its root.
func (known places) of(s *profile.Sample) []place {
	var own, root []place
	for _, location := range s.Location {
		for _, line := range location.Line {
			if line.Function == nil {
				continue
			}
			at := known.named(line.Function.Name)
			if at.own && !slices.Contains(own, at) {
				own = append(own, at)
			} else if at.function != "" {
				root = append(root[:0], at)
			}
		}
	}
	if own == nil {
		return root
	}
	return own
}

// difference returns b's CPU profile with a's as its base, as pprof's -diff_base makes it, or nil if either is missing.
func difference(a, b *scalereport.Cost) []byte {
	base, errA := profile.ParseData(a.Profiles.CPU)
	other, errB := profile.ParseData(b.Profiles.CPU)
	if errA != nil || errB != nil || a.Disturbances() == 0 {
		return nil
	}
	base.SetLabel("pprof::base", []string{"true"})
	base.Scale(-float64(b.Disturbances()) / float64(a.Disturbances()))
	merged, err := profile.Merge([]*profile.Profile{other, base})
	if err != nil {
		return nil
	}
	var data bytes.Buffer
	_ = merged.Write(&data) // A Buffer cannot fail.
	return data.Bytes()
}
