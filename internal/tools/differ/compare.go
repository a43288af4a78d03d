package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/testing/randomscenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// recordFunc plays what the recordings lack of so many real runs, and perhaps of one by the kubeletsim program.
type recordFunc func(all []*recording, runs int, live bool) error

func recordNothing([]*recording, int, bool) error { return nil }

// compare has the scenarios recorded, and prints the disagreements and then the score.
func compare(w io.Writer, o options, record recordFunc) error {
	try := func(recipes []randomscenario.Recipe, runs int, live bool) ([]*trial, error) {
		var all []*recording
		for _, recipe := range recipes {
			r, err := openRecording(o.recordings(), recipe)
			if err != nil {
				return nil, err
			}
			all = append(all, r)
		}
		if err := record(all, runs, live); err != nil {
			return nil, err
		}
		var trials []*trial
		for _, r := range all {
			t, err := newTrial(r, runs)
			if err != nil {
				return nil, err
			}
			trials = append(trials, t)
		}
		return trials, nil
	}

	var recipes []randomscenario.Recipe
	for i := range o.count {
		recipes = append(recipes, randomscenario.Recipe{Seed: o.seed, Number: o.first + i})
	}
	trials, err := try(recipes, o.runs, true)
	if err != nil {
		return err
	}
	var judged []*trial
	var leftOut []string
	found := 0
	for i, t := range trials {
		if t == nil {
			leftOut = append(leftOut, recipes[i].Name())
			continue
		}
		judged = append(judged, t)
		if faults, _ := t.finding(); len(faults) == 0 {
			continue
		}
		found++
		if found <= o.small {
			t, err = shrink(t, func(recipes []randomscenario.Recipe) ([]*trial, error) { return try(recipes, shrinkRuns, false) })
			if err != nil {
				return err
			}
		}
		faults, run := t.finding()
		if err := t.print(w, faults, run); err != nil {
			return err
		}
	}
	if len(judged) == 0 {
		return fmt.Errorf("%s holds no runs of these scenarios to judge by", o.recordings())
	}
	if err := printScore(w, judged); err != nil {
		return err
	}
	if len(leftOut) > 0 {
		return fmt.Errorf("%d of %d scenarios disagree; these were not judged, for they have fewer than two real runs or a stuck one: %s",
			found, len(judged), strings.Join(leftOut, ", "))
	}
	if found > 0 {
		return fmt.Errorf("%d of %d scenarios disagree", found, len(judged))
	}
	return nil
}

func printScore(w io.Writer, trials []*trial) error {
	kubelet, live, onClock, err := score(trials)
	if err != nil {
		return err
	}
	var late, right int
	for _, t := range trials {
		late += max(0, len(t.reference)-t.countPrompt())
		wrong := func(run scenario.Run) bool { return !scenario.Judge(run, t.digest).Passes(scenario.CheckOutcome) }
		if !slices.ContainsFunc(slices.Concat(t.live, t.onClock), wrong) {
			right++
		}
	}
	_, err = fmt.Fprintf(w, "%s\nIn %d of %d scenarios, every run of kubeletsim ends as some real run does.\nThe machine held up %d of the %d real runs.\n",
		table(kubelet, live, onClock), right, len(trials), late, kubelet.verdicts)
	return err
}
