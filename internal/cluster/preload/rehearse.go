package preload

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// rehearse lets the original converge in a cluster of its own, and returns it.
func (l *Load) rehearse(ctx context.Context, programs localcluster.Config) (*original, error) {
	source, err := l.Manifest.json()
	if err != nil {
		return nil, err
	}
	marks, err := chooseMarks(source, l.Copies, l.Namespaces)
	if err != nil {
		return nil, err
	}
	simulator, nodes := l.rehearsalNodes(source)
	if programs.SimulatorConfig != nil {
		programs.SimulatorConfig, err = configfile.Marshal(simulator)
		if err != nil {
			return nil, err
		}
	}
	programs.Progress = nil
	programs.Warn = nil
	programs.Overrides = l.Manifest.forRehearsal(programs.Overrides)
	l.report("letting one copy converge on %d nodes, in a cluster of its own", nodes)
	cluster, err := localcluster.Start(ctx, programs)
	if err != nil {
		return nil, err
	}
	defer cluster.Discard()
	etcd, err := store.Open(cluster.Etcd())
	if err != nil {
		return nil, err
	}
	defer etcd.Close()

	stage := &stage{load: l, cluster: cluster, etcd: etcd, marks: marks, applied: map[types.UID]Scope{}, runTimes: map[string]time.Duration{}}
	err = stage.perform(ctx, nodes)
	if err != nil {
		return nil, marks.unmarked(err)
	}
	return stage.original()
}

func (m *Manifest) json() (string, error) {
	var all strings.Builder
	for _, o := range m.objects {
		encoded, err := o.MarshalJSON()
		if err != nil {
			return "", o.Errorf("%v", err)
		}
		all.Write(encoded)
	}
	return all.String(), nil
}

// rehearsalNodes keeps so many of each group's nodes that each pod can have one to itself, in any zone.
func (l *Load) rehearsalNodes(source string) (simulator config.Config, total int) {
	simulator = l.Simulator
	simulator.Groups = slices.Clone(simulator.Groups)
	simulator.Faults = nil
	simulator.Metrics = config.Metrics{}
	pods := max(l.Manifest.pods(0), 1)
	for i := range simulator.Groups {
		g := &simulator.Groups[i]
		g.BootDelay = ""
		needed := int(min(pods*int64(max(len(g.Zones), 1)), int64(g.Nodes)))
		// A node that the manifest names must be there too.
		for _, match := range regexp.MustCompile(`"`+regexp.QuoteMeta(g.Name)+`-(\d{1,9})"`).FindAllStringSubmatch(source, -1) {
			index, _ := strconv.Atoi(match[1]) // It is a short number.
			needed = max(needed, index+1)
		}
		if !l.Manifest.needsAllNodes() {
			g.Nodes = min(g.Nodes, needed)
		}
		total += g.Nodes
	}
	return simulator, total
}

// forRehearsal changes when the controller manager acts, and nothing of what it makes.
func (m *Manifest) forRehearsal(overrides map[localcluster.Component]localcluster.Override) map[localcluster.Component]localcluster.Override {
	manager := overrides[localcluster.ControllerManager]
	// Each of these would otherwise take its next round after 15 seconds.
	manager.Args = append(slices.Clone(manager.Args), "--horizontal-pod-autoscaler-sync-period=500ms", "--pvclaimbinder-sync-period=1s")
	if m.hasKind("CronJob") {
		// Jobs that overlap would keep it from ever settling. The new cluster makes up for a run that was missed.
		if !slices.ContainsFunc(manager.Args, func(arg string) bool { return strings.HasPrefix(arg, "--controllers") }) {
			manager.Args = append(manager.Args, "--controllers=*")
		}
		// The first mention of a controller decides.
		manager.Args = slices.Insert(manager.Args, 0, "--controllers=-cronjob-controller")
	}
	changed := map[localcluster.Component]localcluster.Override{}
	maps.Copy(changed, overrides)
	changed[localcluster.ControllerManager] = manager
	return changed
}

// marks stand in the original's names where a copy has its number, and that of its namespace.
type marks struct {
	// namespace is empty if the namespaces keep their names.
	copy, namespace string
}

// chooseMarks takes words that the manifest lacks, of letters that Kubernetes
// never draws for a name. They are as long as the longest number, so the API
// server's approval of the original's names holds for every copy.
func chooseMarks(source string, copies, namespaces int) (marks, error) {
	width := max(len(strconv.Itoa(copies-1)), 4)
	var free []string
	for _, vowel := range "uioae" {
		word := "y" + strings.Repeat(string(vowel), width-2) + "y"
		if !strings.Contains(source, word) {
			free = append(free, word)
		}
	}
	if len(free) < 2 {
		return marks{}, fmt.Errorf("the manifest holds the words that mark its copies, such as y%sy; take them out", strings.Repeat("u", width-2))
	}
	if namespaces == 1 {
		return marks{copy: free[0]}, nil
	}
	return marks{copy: free[0], namespace: free[1]}, nil
}

// plain writes the marks as the letters by which the docs know them.
func (m marks) plain(text string) string {
	text = strings.ReplaceAll(text, m.copy, "N")
	if m.namespace != "" {
		text = strings.ReplaceAll(text, m.namespace, "K")
	}
	return text
}

func (m marks) unmarked(err error) error {
	return usertext.Reword(err, m.plain(err.Error()))
}

// stage is a rehearsal that runs.
type stage struct {
	load    *Load
	cluster *localcluster.Cluster
	etcd    *store.Store
	marks   marks
	// entries is the cluster's etcd at the last look, by key.
	entries map[string]entry
	// applied holds the objects that came from the manifest.
	applied map[types.UID]Scope
	// runTimes holds what has been foreseen, by workload.
	runTimes map[string]time.Duration
}

func (s *stage) perform(ctx context.Context, nodes int) error {
	err := s.await(ctx, 0, func(v view) []delay { return v.unreadyCluster(nodes, s.load.storage) })
	if err != nil {
		return err
	}
	client, err := NewApplier(s.cluster.RESTConfig())
	if err != nil {
		return err
	}
	for _, o := range s.load.Manifest.rename(s.marks.copy, s.marks.namespace) {
		uid, err := client.Apply(ctx, o)
		if err != nil {
			return err
		}
		s.applied[uid] = o.Scope
	}
	// The conditions say when the work is done. The pause is for what they cannot foresee.
	const pause = 700 * time.Millisecond
	return s.await(ctx, pause, s.unsettled)
}
