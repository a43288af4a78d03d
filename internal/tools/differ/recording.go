package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kubeletsim/kubeletsim/internal/testing/randomscenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

const recordingVersion = 1

// recording is a scenario with its runs. Those of the real kubelet are kept in a file.
type recording struct {
	Version  int               `json:"version"`
	Scenario scenario.Scenario `json:"scenario"`
	Real     []scenario.Run    `json:"real"`

	recipe randomscenario.Recipe
	parts  []string
	file   string
	// live is the run of the kubeletsim program, if it has played.
	live []scenario.Run
	mu   sync.Mutex
}

// openRecording reads the runs that a folder holds of a scenario. The file's name depends on all of the scenario, so a
// change to the generator never meets an old run.
func openRecording(dir string, recipe randomscenario.Recipe) (*recording, error) {
	r := &recording{Version: recordingVersion, recipe: recipe}
	r.Scenario, r.parts = recipe.Scenario()
	content, err := json.Marshal(r.Scenario)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(content)
	r.file = filepath.Join(dir, fmt.Sprintf("%s-%x.json", recipe.Name(), sum[:4]))
	data, err := os.ReadFile(r.file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	var stored recording
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("%s: %w; delete it", r.file, err)
	}
	if stored.Version != recordingVersion {
		return nil, fmt.Errorf("%s has version %d, and only version %d can be read; delete it", r.file, stored.Version, recordingVersion)
	}
	r.Real = stored.Real
	return r, nil
}

func (r *recording) addReal(run scenario.Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Real = append(r.Real, run)
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// An interruption must not cost the earlier runs.
	if err := os.WriteFile(r.file+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(r.file+".new", r.file)
}

func (r *recording) addLive(run scenario.Run) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = append(r.live, run)
	return nil
}

// countPrompt counts the real runs that the machine did not hold up.
func (r *recording) countPrompt() (count int) {
	for _, run := range r.Real {
		if lateness(run) <= 1 {
			count++
		}
	}
	return count
}

// countKept counts the real runs that a pass of the recording does not play again. Only the later passes are retries.
func (r *recording) countKept(pass int) int {
	if pass == 0 {
		return len(r.Real)
	}
	return r.countPrompt()
}

// reference returns up to so many real runs, the promptest first.
func (r *recording) reference(runs int) []scenario.Run {
	sorted := slices.SortedStableFunc(slices.Values(r.Real), func(a, b scenario.Run) int { return cmp.Compare(lateness(a), lateness(b)) })
	return sorted[:min(runs, len(sorted))]
}

// lateness is above 1 if the recording machine was at fault: the first status came after more than 0.25 s, or a
// sandbox that waited for no volume after more than 1 s. A stuck run is the latest of all.
func lateness(run scenario.Run) (late scenario.Seconds) {
	if run.Stuck != "" {
		return math.MaxFloat64
	}
	// The first entry is the API server's own.
	if len(run.Log) > 1 {
		late = run.Log[1].T / 0.25
	}
	waited := slices.ContainsFunc(run.Events, func(e scenario.Event) bool { return e.Reason == "FailedMount" })
	sandbox := slices.IndexFunc(run.Log, func(e scenario.Entry) bool { return strings.Contains(e.String(), "+Sandbox") })
	if !waited && sandbox >= 0 {
		late = max(late, run.Log[sandbox].T)
	}
	return late
}
