package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The tiers of the [Conformance] specs, and those of the suite's other specs.
const (
	conformanceTiers, otherTiers = "ABCDE", "FG"
	tiers                        = conformanceTiers + otherTiers
)

// spec is a line of specsFile.
type spec struct {
	tier string
	// controlPlane is true if it says nothing about a kubelet.
	controlPlane bool
	seconds      int
	name         string
}

func parseSpecs(text string) (specs []spec, err error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		fields := strings.Split(line, "\t")
		if len(fields) != 4 || len(fields[0]) != 1 || !strings.Contains(tiers, fields[0]) || fields[1] != "node" && fields[1] != "control-plane" {
			return nil, fmt.Errorf("line %d: write a tier from %s, node or control-plane, seconds and a name, with tabs between them", i+1, tiers)
		}
		s := spec{tier: fields[0], controlPlane: fields[1] != "node", name: fields[3]}
		if s.seconds, err = strconv.Atoi(fields[2]); err != nil {
			return nil, fmt.Errorf("line %d: the seconds: %w", i+1, err)
		}
		specs = append(specs, s)
	}
	return specs, nil
}

func choose(specs []spec, letters, focus string) ([]spec, error) {
	if letters = strings.ToUpper(letters); strings.Trim(letters, tiers+",") != "" {
		return nil, fmt.Errorf("-tiers is %q; give some of the letters %s, as in -tiers AB", letters, tiers)
	}
	pattern, err := regexp.Compile(focus)
	if err != nil {
		return nil, fmt.Errorf("-focus: %w", err)
	}
	specs = slices.DeleteFunc(slices.Clone(specs), func(s spec) bool {
		return !strings.Contains(letters, s.tier) || !pattern.MatchString(s.name)
	})
	if len(specs) == 0 {
		return nil, fmt.Errorf("no spec of the tiers %q matches %q; their names are in %s", letters, focus, specsFile)
	}
	return specs, nil
}

// batch is the specs that share a cluster. All batches run at once.
type batch struct {
	name  string
	specs []spec
	procs int
}

// longSeconds is the time from which a spec is not left to Ginkgo's random order, in which it might start last.
const longSeconds = 120

// split makes the batches. A [Serial] spec needs a cluster to itself while it runs, so each of those batches has one process.
func split(specs []spec, procs, serialClusters int) []batch {
	parallel, long := batch{name: "parallel"}, batch{name: "long"}
	serial, load := make([]batch, serialClusters), make([]int, serialClusters)
	for _, s := range slices.SortedStableFunc(slices.Values(specs), func(a, b spec) int { return cmp.Compare(b.seconds, a.seconds) }) {
		switch {
		case strings.Contains(s.name, "[Serial]"):
			i := slices.Index(load, slices.Min(load))
			serial[i] = batch{fmt.Sprintf("serial-%d", i+1), append(serial[i].specs, s), 1}
			load[i] += max(1, s.seconds)
		case s.seconds >= longSeconds:
			long.specs = append(long.specs, s)
		default:
			parallel.specs = append(parallel.specs, s)
		}
	}
	parallel.procs, long.procs = min(procs, len(parallel.specs)), len(long.specs)
	return slices.DeleteFunc(append([]batch{parallel, long}, serial...), func(b batch) bool { return len(b.specs) == 0 })
}

// focus returns the pattern for just the batch's specs. Ginkgo puts the suite's description before each name.
func (b batch) focus() string {
	var names []string
	for _, s := range b.specs {
		names = append(names, regexp.QuoteMeta(s.name))
	}
	slices.Sort(names) // Neighbours' common starts are then matched once.
	return `^[^[]*(?:` + strings.Join(names, "|") + `)$`
}
