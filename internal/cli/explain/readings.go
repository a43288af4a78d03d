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
	fakeruntime.Prepares:    "it is meant to end, as an init container",
	fakeruntime.Completes:   "it is meant to end, as part of a Job",
	fakeruntime.Works:       "it is meant to end, unless it runs a well-known server",
	fakeruntime.Restarts:    "it is meant to keep running, since it is always restarted",
	fakeruntime.Debugs:      "it is meant to keep running, as an ephemeral container",
	fakeruntime.HasProbes:   "it is meant to keep running, since it has probes and is no part of a Job",
	fakeruntime.HasPorts:    "it is meant to keep running, since it has ports and is no part of a Job",
	fakeruntime.AwaitsInput: "it is meant to keep running, since it waits for input",
}

// describe says what a container is taken to be meant for, and the readings that followed, if there were any.
func (r readings) describe(out *strings.Builder, container string, purpose fakeruntime.Purpose, p profile.Profile) {
	if len(r[container]) == 0 {
		return
	}
	meant := purposes[purpose]
	if p.RunTime == simtime.Forever && (purpose == fakeruntime.Completes || purpose == fakeruntime.Works) {
		meant = "it is meant to keep running, since the run time is forever"
	}
	fmt.Fprintf(out, "    Reading: %s\n", meant)
	for _, reading := range r[container] {
		fmt.Fprintf(out, "    Reading: %s\n", printable(reading))
	}
}
