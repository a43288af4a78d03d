// Package randomscenario makes seeded scenarios whose runs can be compared.
//
// A pod starts up, meets up to three incidents, perhaps loses its kubelet or its node, and comes to an end. These follow
// one another on one clock, and each says how long the pod needs to settle, so that no two of them race. The pods of
// package randompod do race, which suits a test of invariants but not a comparison.
package randomscenario

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// Lengths of time are whole seconds.
const (
	// gap lies between two happenings.
	gap = 4
	// budget is the pod's age after which no incident begins.
	budget = 32
)

// Recipe decides a scenario.
type Recipe struct {
	Seed   uint64
	Number int
	// Without names the parts to leave out. Each part draws its own random numbers, so the others keep theirs.
	Without []string
}

// Name returns the name of the scenario, which is the same whatever is left out.
func (r Recipe) Name() string { return fmt.Sprintf("random-%d-%02d", r.Seed, r.Number) }

// Scenario returns the scenario, and the names of its parts that could be left out.
func (r Recipe) Scenario() (s scenario.Scenario, parts []string) {
	t := &story{recipe: r}
	t.tell()
	t.Name = r.Name()
	t.About = strings.Join(t.about, ", ") + "."
	return t.Scenario, t.parts
}

// story is a scenario that is being made.
type story struct {
	scenario.Scenario
	recipe Recipe
	parts  []string
	about  []string

	grace int
	// limited is set if the containers have resources.
	limited bool
	// inits holds the init containers and sidecars, in their order. Those that run on are in boxes too.
	inits, apps []*v1.Container
	boxes       []*box
	// setUp is how long the init containers take, and lag how long the last container runs before its status says so.
	setUp, lag int
	// now is when the next thing may happen, and slept how far the steps have got. Both count from that status.
	now, slept int
}

// source returns the random numbers for one purpose.
func (t *story) source(purpose string) randompod.Source {
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%s/%s", t.recipe.Name(), purpose) // A hash takes all that it is given.
	return randompod.New(hash.Sum64())
}

// has reports whether the scenario has a part that so many scenarios in a hundred have.
func (t *story) has(part string, percent int) bool {
	if t.source("has "+part).IntN(100) >= percent || slices.Contains(t.recipe.Without, part) {
		return false
	}
	t.parts = append(t.parts, part)
	return true
}

func (t *story) say(format string, args ...any) {
	t.about = append(t.about, fmt.Sprintf(format, args...))
}

func (t *story) tell() {
	s := t.source("pod")
	t.grace = randompod.Pick(s, 1, 5, 8)
	t.Spec.TerminationGracePeriodSeconds = new(int64(t.grace))
	t.Spec.RestartPolicy = randompod.Pick(s, v1.RestartPolicyAlways, v1.RestartPolicyAlways, v1.RestartPolicyOnFailure, v1.RestartPolicyNever)
	t.say("%s", t.Spec.RestartPolicy)
	if t.has("finalizer", 15) {
		t.Metadata.Finalizers = []string{"example.com/hold"}
	}
	t.limited = t.has("resources", 50)
	t.addContainers()
	t.addVolumes()

	stuck := t.stickInInit()
	disrupted := t.has("node", 12)
	if !stuck {
		t.live(disrupted)
	}
	deleted := disrupted && t.disrupt(stuck)
	if deleted {
		t.awaitRemoval()
	} else {
		t.end()
	}
	t.finishContainers()
}

// live takes the pod from the start of its last container through its incidents.
func (t *story) live(disrupted bool) {
	t.await(t.last().Name)
	t.now += t.warmUp()
	if t.has("gate", 20) {
		t.Spec.ReadinessGates = []v1.PodReadinessGate{{ConditionType: randompod.Gate}}
		t.step("gate opens", patch("status", `{"status":{"conditions":[{"type":%q,"status":"True"}]}}`, randompod.Gate), 0)
	}
	most := 3
	if disrupted {
		most = 1 // The scenario needs a node to itself, so it is kept short.
	}
	var struck []*box
	for _, i := range t.source("order").Perm(len(t.boxes)) {
		if len(struck) < most && t.has(t.boxes[i].Name+" incident", 75) {
			struck = append(struck, t.boxes[i])
		}
	}
	for i, b := range struck {
		if t.setUp+t.now < budget {
			t.incident(b, i == len(struck)-1 && !disrupted)
		}
	}
}

// await starts the clock when a container runs.
func (t *story) await(container string) {
	t.Steps = append(t.Steps, scenario.Step{Until: scenario.Condition("running=" + container), Within: 90})
	t.now = gap
}

func (t *story) sleep(seconds int) {
	t.Steps = append(t.Steps, scenario.Step{Sleep: scenario.Seconds(seconds)})
}

// catchUp lets the steps sleep until now.
func (t *story) catchUp() {
	t.sleep(t.now - t.slept)
	t.slept = t.now
}

// step acts now, and gives the pod time to settle.
func (t *story) step(about string, step scenario.Step, settle int) {
	t.catchUp()
	t.Steps = append(t.Steps, step)
	t.say("%s", about)
	t.now += settle + gap
}

func patch(subresource, format string, args ...any) scenario.Step {
	return scenario.Step{To: subresource, Patch: json.RawMessage(fmt.Sprintf(format, args...))}
}

func (t *story) end() {
	if !t.has("end", 75) {
		t.catchUp()
		return
	}
	switch kind := randompod.Pick(t.source("end"), "delete", "delete", "short delete", "evict", "deadline"); kind {
	case "deadline":
		t.step(kind, patch("", `{"spec":{"activeDeadlineSeconds":1}}`), 0)
		t.sleep(t.grace + 2*gap)
		return
	case "evict":
		t.step(kind, scenario.Step{Evict: &struct{}{}}, 0)
	case "short delete":
		t.step(kind, scenario.Step{Delete: &metav1.DeleteOptions{GracePeriodSeconds: new(int64(2))}}, 0)
	default:
		t.step(kind, scenario.Step{Delete: &metav1.DeleteOptions{}}, 0)
	}
	t.awaitRemoval()
}

func (t *story) awaitRemoval() {
	if len(t.Metadata.Finalizers) > 0 {
		t.sleep(t.grace + 3*gap)
	} else {
		t.Steps = append(t.Steps, scenario.Step{Until: "gone"})
	}
}
