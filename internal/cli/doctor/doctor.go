// Package doctor finds out why simulated nodes or their pods are not Ready, and what waits in vain for simulated pods. It only reads.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Finding is one thing that the user should know. Its texts are safe to print.
type Finding struct {
	// Problem is false for a note, which keeps nothing from being Ready.
	Problem bool
	// What says what is so, and Cure what to do about it.
	What, Cure string
}

// Report has the problems first, each before those that it may cause.
type Report struct {
	Findings []Finding
	// Nodes counts the simulated nodes, and Pods the pods on them.
	Nodes, Pods int
}

type exam struct {
	*apiclient.Client
	Report
	now time.Time
	// hasStandIns reports whether the API server is one that answers for simulated pods. It asks once, if at all.
	hasStandIns func() (bool, error)

	nodes     map[string]*nodespec.Node
	simulated []*nodespec.Node
	realNodes nodespec.RealNodes
	// heartbeats says, for each Node with a Lease, when that was renewed and whether it still lasts.
	heartbeats map[string]heartbeat
	pods       podSurvey
	addresses  addressSurvey
}

// Examine returns an error only if it cannot look.
func Examine(ctx context.Context, client *apiclient.Client) (Report, error) {
	e := &exam{Client: client}
	e.hasStandIns = sync.OnceValues(func() (bool, error) { return e.askForStandIns(ctx) })
	if err := client.Preflight(ctx, []rbac.Grant{{Verb: "list", Resource: "nodes"}, {Verb: "list", Resource: "pods"}}); err != nil {
		return Report{}, err
	}
	for _, step := range []struct {
		about string
		run   func(context.Context) error
	}{
		{"the Nodes", e.readNodes}, {"the Leases", e.readLeases}, {"the Services' ranges", e.readServiceRanges}, {"the pods", e.readPods},
		{"the version", e.checkVersion}, {"the grants", e.checkOwnGrants},
		{"the simulator's workloads", e.checkWorkloads}, {"the simulator's pods", e.checkSimulators},
		{"the Nodes", e.checkNodes}, {"the webhooks", e.checkWebhooks}, {"the APIServices", e.checkAPIServices}, {"the CRDs", e.checkConversions},
		{"the claims", e.checkClaims}, {"the LoadBalancers", e.checkLoadBalancers},
		{"the pods", e.checkPods}, {"the addresses", e.checkAddresses}, {"the DaemonSets", e.checkDaemonSets},
		{"kindnet", e.checkKindnet},
	} {
		switch err := step.run(ctx); {
		case apierrors.IsForbidden(err):
			e.note("Run it with an administrator's kubeconfig.", "These credentials are not allowed to check %s.", step.about)
		case err != nil:
			return Report{}, fmt.Errorf("checking %s: %w", step.about, err)
		}
	}
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(e.Findings, func(a, b Finding) int { return cmp.Compare(rank[a.Problem], rank[b.Problem]) })
	return e.Report, nil
}

func (e *exam) add(problem bool, cure, format string, args ...any) {
	e.Findings = append(e.Findings, Finding{problem, usertext.Printable(fmt.Sprintf(format, args...)), usertext.Printable(cure)})
}

func (e *exam) problem(cure, format string, args ...any) { e.add(true, cure, format, args...) }
func (e *exam) note(cure, format string, args ...any)    { e.add(false, cure, format, args...) }

// alike gathers the objects of which the same is to be said, in the order in which each kind first came.
type alike struct {
	kinds []*kind
	byKey map[string]*kind
}

type kind struct {
	// what has a %s for the objects. It and cure are those of the first.
	what, cure string
	names      []string
}

// mostKinds keeps the report short when every pod has a trouble of its own.
const mostKinds = 20

func (a *alike) add(key, name, what, cure string) {
	if len(a.kinds) >= mostKinds && a.byKey[key] == nil {
		key, what, cure = "", "Other troubles affect %s.", "Mend those above, and look again."
	}
	k := a.byKey[key]
	if k == nil {
		if k = (&kind{what: what, cure: cure}); a.byKey == nil {
			a.byKey = map[string]*kind{}
		}
		a.byKey[key], a.kinds = k, append(a.kinds, k)
	}
	k.names = append(k.names, name)
}

func (a *alike) report(e *exam, problem bool, noun string) {
	for _, k := range a.kinds {
		// Not a format: it may quote the cluster.
		e.add(problem, k.cure, "%s", strings.Replace(k.what, "%s", operate.Count(len(k.names), noun)+" ("+operate.Some(k.names)+")", 1))
	}
}

// gist is a message from the cluster, on one line and of bounded length.
func gist(message string) string {
	oneLine := strings.Join(strings.Fields(message), " ")
	return usertext.Excerpt(strings.TrimRight(oneLine, "."), 400)
}
