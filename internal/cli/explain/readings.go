package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// readings holds, by container, how it has read what is unknown. Each reading is there once.
type readings map[string][]string

// maxReadings cuts the list of a long script.
const maxReadings = 50

func (r readings) add(container, reading string) {
	if len(r[container]) < maxReadings && !slices.Contains(r[container], reading) {
		r[container] = append(r[container], reading)
	}
}

var purposes = map[fakeruntime.Purpose]string{
	fakeruntime.Prepares:    "it is an init container",
	fakeruntime.Completes:   "a Job owns its pod",
	fakeruntime.Works:       "it is not always restarted, unless it runs a well-known server",
	fakeruntime.Restarts:    "it is always restarted",
	fakeruntime.Debugs:      "it is an ephemeral container",
	fakeruntime.HasProbes:   "it has probes, and no Job owns its pod",
	fakeruntime.HasPorts:    "it has ports, and no Job owns its pod",
	fakeruntime.AwaitsInput: "it waits for input",
}

// describe says what a container is taken to be meant for, and the readings that followed, if there were any.
func (r readings) describe(out *strings.Builder, container string, purpose fakeruntime.Purpose, p profile.Profile) {
	if len(r[container]) == 0 {
		return
	}
	meant, because := "keep running", purposes[purpose]
	switch {
	case purpose.RunTime(p.RunTime) != simtime.Forever:
		meant = "end"
	case purpose == fakeruntime.Completes, purpose == fakeruntime.Works:
		because = "the run time is forever"
	}
	fmt.Fprintf(out, "    Reading: it is meant to %s, since %s\n", meant, because)
	for _, reading := range r[container] {
		fmt.Fprintf(out, "    Reading: %s\n", printable(reading))
	}
}
