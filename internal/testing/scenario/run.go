package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Run is what the API server saw of one playing of a scenario. Its JSON form is one line of a recording.
type Run struct {
	// Stuck is the condition that never came, or the error of the step that failed. It is empty if all steps were done.
	Stuck string  `json:"stuck"`
	Log   []Entry `json:"log"`
	// Events are those that the kubelet had written about the pod one second after the log ends.
	Events []Event `json:"events"`
}

// Entry is one thing that happened: a step that acted, a new status, or the pod's removal.
type Entry struct {
	// T counts from just before the pod was created.
	T      Seconds       `json:"t"`
	Step   string        `json:"step,omitempty"`
	Status *v1.PodStatus `json:"status,omitempty"`
	Gone   bool          `json:"gone,omitempty"`
}

// Event is the part of a core event that does not depend on the cluster.
type Event struct {
	Type   string `json:"type"`
	Reason string `json:"reason"`
	// Part is the field path of the involved object, such as spec.containers{app}.
	Part    string `json:"part"`
	Count   int32  `json:"count"`
	Message string `json:"message"`
}

// NoteStep notes that a step is about to act. Steps that only wait are not noted.
func (r *Run) NoteStep(at time.Duration, step Step) { r.note(at, Entry{Step: step.Verb()}) }

// NoteGone notes that the pod was removed.
func (r *Run) NoteGone(at time.Duration) { r.note(at, Entry{Gone: true}) }

// NoteStatus notes a copy of the status, unless its JSON form is that of the last one. The first status of a run is
// the one that the API server gives a new pod.
func (r *Run) NoteStatus(at time.Duration, status *v1.PodStatus) {
	status = status.DeepCopy()
	dropUnlimited(status)
	if last := r.lastStatus(); last == nil || !bytes.Equal(statusJSON(last), statusJSON(status)) {
		r.note(at, Entry{Status: status})
	}
}

// NoteEvent notes an event in its final form. Events of other components or about other objects are left out.
func (r *Run) NoteEvent(e *v1.Event) {
	if e.Source.Component == "kubelet" && e.InvolvedObject.Name == PodName {
		r.Events = append(r.Events, Event{e.Type, e.Reason, e.InvolvedObject.FieldPath, max(e.Count, 1), e.Message})
	}
}

func (r *Run) note(at time.Duration, entry Entry) {
	entry.T = Seconds(at.Seconds()).rounded()
	r.Log = append(r.Log, entry)
}

// dropUnlimited removes the huge number by which cgroup v1 spells "no memory limit". A kubelet on such a host copies it
// into the status, and one on cgroup v2 does not.
func dropUnlimited(status *v1.PodStatus) {
	if status.Resources != nil && status.Resources.Limits.Memory().String() == "9007199254740988Ki" {
		delete(status.Resources.Limits, v1.ResourceMemory)
	}
}

func statusJSON(status *v1.PodStatus) []byte {
	data, _ := json.Marshal(status) // A PodStatus holds nothing that can fail to marshal.
	return data
}

func (r *Run) statuses() []*v1.PodStatus {
	var statuses []*v1.PodStatus
	for _, entry := range r.Log {
		if entry.Status != nil {
			statuses = append(statuses, entry.Status)
		}
	}
	return statuses
}

func (r *Run) lastStatus() *v1.PodStatus {
	statuses := r.statuses()
	if len(statuses) == 0 {
		return nil
	}
	return statuses[len(statuses)-1]
}

// String returns the entry without its time, on one line.
func (e Entry) String() string {
	switch {
	case e.Status != nil:
		return Summary(e.Status)
	case e.Gone:
		return "gone"
	}
	return "> " + e.Step
}

// Transcript returns the run for reading: one line for each entry, then one for each event.
func (r *Run) Transcript() string {
	var b strings.Builder
	for _, entry := range r.Log {
		fmt.Fprintf(&b, "%6.2f  %s\n", entry.T, entry)
	}
	if r.Stuck != "" {
		fmt.Fprintf(&b, "        never reached %s\n", r.Stuck)
	}
	for _, e := range r.Events {
		fmt.Fprintf(&b, "        %s x%d: %s\n", e.kind(), e.Count, normalize(e.Message))
	}
	return b.String()
}
