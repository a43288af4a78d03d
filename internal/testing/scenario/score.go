package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

const scoreVersion = 1

// Score holds the verdicts on one node.
type Score struct {
	Version int      `json:"version"`
	Results []Result `json:"results"`
}

// Result is the verdict on one scenario.
type Result struct {
	Scenario string `json:"scenario"`
	// Faults are those of the first run. A replay does not change them.
	Faults Verdict `json:"faults,omitempty"`
	// ReplayAgreed says that the scenario was played a second time, and agreed then.
	ReplayAgreed bool `json:"replayAgreed,omitempty"`
}

// Passed counts the scenarios whose first run passed all the given checks.
func (s Score) Passed(checks ...Check) int {
	passed := 0
	for _, result := range s.Results {
		fails := func(f Fault) bool { return slices.Contains(checks, f.Check) }
		if !slices.ContainsFunc(result.Faults, fails) {
			passed++
		}
	}
	return passed
}

// SaveScore writes the results to a JSON file.
func SaveScore(file string, results []Result) error {
	data, err := json.MarshalIndent(Score{scoreVersion, results}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}

// LoadScore reads what [SaveScore] wrote.
func LoadScore(file string) (Score, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Score{}, err
	}
	var s Score
	if err := json.Unmarshal(data, &s); err != nil {
		return Score{}, fmt.Errorf("%s: %w", file, err)
	}
	if s.Version != scoreVersion {
		return Score{}, fmt.Errorf("%s has version %d, and only version %d can be read", file, s.Version, scoreVersion)
	}
	return s, nil
}
