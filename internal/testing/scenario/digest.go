package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

// digestVersion changes whenever stored digests would be read or judged differently.
const digestVersion = 1

// Digest is what many runs of one scenario on a real kubelet have in common, and how far they differ.
type Digest struct {
	Version int `yaml:"version"`
	Runs    int `yaml:"runs"`
	// Outcomes are the ways in which the runs ended.
	Outcomes []string `yaml:"outcomes"`
	// Writes is the least and the greatest number of statuses in a run.
	Writes [2]int `yaml:"writes,flow"`
	// States are the visits that every run made, in the order of the first run.
	States []Window `yaml:"states"`
	// OtherOrders are the further orders in which runs made those visits, as indexes into States.
	OtherOrders [][]int `yaml:"otherOrders,omitempty,flow"`
	// OtherStates are the states that only some runs showed.
	OtherStates []string `yaml:"otherStates,omitempty"`
	// Events were emitted in every run, and OtherEvents in some.
	Events      []string `yaml:"events,omitempty"`
	OtherEvents []string `yaml:"otherEvents,omitempty"`
	// Fields were in the last status of every run, and OtherFields in that of some.
	Fields      Fields `yaml:"fields"`
	OtherFields Fields `yaml:"otherFields,omitempty"`
	// Messages were in an event or a status of every run.
	Messages []string `yaml:"messages,omitempty"`
}

// Window says when the runs made a visit.
type Window struct {
	Visit `yaml:",inline"`
	// After is the least and the greatest time since the last step that acted, or else since the pod was created.
	After [2]Seconds `yaml:"after,flow"`
}

// Fields maps the path of an object in a status to the names of its fields, with spaces between them.
type Fields map[string]string

func packFields(paths sets.Set[string]) Fields {
	fields := Fields{}
	for _, path := range sets.List(paths) {
		dot := strings.LastIndexByte(path, '.')
		fields[path[:dot]] = strings.TrimSpace(fields[path[:dot]] + " " + path[dot+1:])
	}
	return fields
}

func (f Fields) paths() []string {
	var paths []string
	for parent, names := range f {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, parent+"."+name)
		}
	}
	slices.Sort(paths)
	return paths
}

// NewDigest condenses the runs of one scenario. It refuses runs that were stuck, since they show nothing to agree with.
func NewDigest(runs []Run) (Digest, error) {
	if len(runs) == 0 {
		return Digest{}, errors.New("a digest needs at least one run")
	}
	d := Digest{Version: digestVersion, Runs: len(runs)}
	all, outcomes := make([]facts, len(runs)), sets.New[string]()
	var writes []int
	for i := range runs {
		if runs[i].Stuck != "" {
			return Digest{}, fmt.Errorf("run %d never reached %s", i+1, runs[i].Stuck)
		}
		all[i] = factsOf(&runs[i])
		outcomes.Insert(all[i].outcome)
		writes = append(writes, all[i].writes)
	}
	d.Outcomes = sets.List(outcomes)
	d.Writes = [2]int{slices.Min(writes), slices.Max(writes)}
	d.addStates(all)

	always, sometimes := shared(all, func(f facts) sets.Set[string] { return f.events })
	d.Events, d.OtherEvents = sets.List(always), sets.List(sometimes)
	always, sometimes = shared(all, func(f facts) sets.Set[string] { return f.fields })
	d.Fields, d.OtherFields = packFields(always), packFields(sometimes)
	always, _ = shared(all, func(f facts) sets.Set[string] { return f.messages })
	d.Messages = sets.List(always)
	return d, nil
}

func (d *Digest) addStates(all []facts) {
	common := sets.New[string]()
	for _, visit := range all[0].visits {
		var delays []Seconds
		for _, f := range all {
			if delay, made := f.delays[visit]; made {
				delays = append(delays, delay)
			}
		}
		if len(delays) == len(all) {
			d.States = append(d.States, Window{visit, [2]Seconds{slices.Min(delays), slices.Max(delays)}})
			common.Insert(visit.State)
		}
	}
	others := sets.New[string]()
	for _, f := range all {
		for _, visit := range f.visits {
			others.Insert(visit.State)
		}
		if order := d.orderOf(f.visits); !d.allowsOrder(order) {
			d.OtherOrders = append(d.OtherOrders, order)
		}
	}
	d.OtherStates = sets.List(others.Difference(common))
}

// orderOf returns the index into States of each of the visits that has one.
func (d *Digest) orderOf(visits []Visit) []int {
	var order []int
	for _, visit := range visits {
		if i := slices.IndexFunc(d.States, func(w Window) bool { return w.Visit == visit }); i >= 0 {
			order = append(order, i)
		}
	}
	return order
}

func (d *Digest) allowsOrder(order []int) bool {
	return slices.IsSorted(order) || slices.ContainsFunc(d.OtherOrders, func(o []int) bool { return slices.Equal(o, order) })
}

// shared splits what the runs show into what all of them show, and the rest.
func shared(all []facts, of func(facts) sets.Set[string]) (always, sometimes sets.Set[string]) {
	always, ever := of(all[0]), of(all[0])
	for _, f := range all[1:] {
		always, ever = always.Intersection(of(f)), ever.Union(of(f))
	}
	return always, ever.Difference(always)
}

// Save writes the digest of the named scenario into a folder.
func (d *Digest) Save(dir, name string) error {
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(d), encoder.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".yaml"), b.Bytes(), 0o644)
}

// LoadDigest reads the digest of the named scenario from a folder.
func LoadDigest(dir, name string) (Digest, error) {
	file := filepath.Join(dir, name+".yaml")
	data, err := os.ReadFile(file)
	if err != nil {
		return Digest{}, fmt.Errorf("scenario %s needs a digest, recorded on a real node: %w", name, err)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var d Digest
	err = decoder.Decode(&d)
	// Unknown fields are to be expected in another version, so the version is the better thing to report.
	if d.Version != digestVersion && (err == nil || d.Version != 0) {
		err = fmt.Errorf("it has version %d, and only version %d can be read: record it again", d.Version, digestVersion)
	}
	if err != nil {
		return Digest{}, fmt.Errorf("%s: %w", file, err)
	}
	return d, nil
}
