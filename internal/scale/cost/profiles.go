package cost

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// measuring matches the functions under which a process answers scrapes and makes profiles.
var measuring = regexp.MustCompile(`^(net/http/pprof|runtime/pprof)\.(Index|Profile|handler|profileWriter|StartCPUProfile|StopCPUProfile|\(\*Profile\))` +
	`|client_golang/prometheus\.\(\*Registry\)\.Gather|promhttp\.HandlerFor`)

// parse leaves out the samples of the measuring. It returns nil for what is no profile.
func parse(data []byte) *profile.Profile {
	p, err := profile.ParseData(data)
	if err != nil {
		return nil
	}
	p.FilterSamplesByName(nil, measuring, nil, nil)
	return p
}

func encode(p *profile.Profile) []byte {
	var data bytes.Buffer
	if p == nil || p.Write(&data) != nil {
		return nil
	}
	return data.Bytes()
}

func sum(profiles ...*profile.Profile) *profile.Profile {
	profiles = slices.DeleteFunc(profiles, func(p *profile.Profile) bool { return p == nil })
	if len(profiles) == 0 {
		return nil
	}
	merged, _ := profile.Merge(profiles) // Profiles of different kinds come to none.
	return merged
}

// allocationsOnly multiplies a heap profile's allocations, and drops what was in use.
func allocationsOnly(p *profile.Profile, factor int64) *profile.Profile {
	if p == nil {
		return nil
	}
	// The library's ScaleN would drop each sample whose scaled values come to 0, whatever its others.
	for _, sample := range p.Sample {
		for i, kind := range p.SampleType {
			if strings.HasPrefix(kind.Type, "alloc_") {
				sample.Value[i] *= factor
			} else {
				sample.Value[i] = 0
			}
		}
	}
	return p
}

// heapBetween has what was allocated between two heap profiles, and what was in use at the second.
func heapBetween(before, after []byte) []byte {
	if before == nil || after == nil {
		return nil
	}
	return encode(sum(parse(after), allocationsOnly(parse(before), -1)))
}

// Merge adds up the profiles of spans, given in their order. What is in use is that of the last.
func Merge(all ...scalereport.Profiles) scalereport.Profiles {
	var cpu, heap []*profile.Profile
	for i, one := range all {
		cpu = append(cpu, parse(one.CPU))
		if i < len(all)-1 {
			heap = append(heap, allocationsOnly(parse(one.Heap), 1))
		} else {
			heap = append(heap, parse(one.Heap))
		}
	}
	return scalereport.Profiles{CPU: encode(sum(cpu...)), Heap: encode(sum(heap...))}
}
