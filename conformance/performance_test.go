package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// maxSideBySide keeps the scenarios, and the pods that they leave terminating, within a node's usual 110.
const maxSideBySide = 80

// performance plays scenarios in the background. The specs look at its runs once it is over.
type performance struct {
	// shared takes all pod scenarios at once.
	shared node
	// own gives each disruptive scenario a node. Without it they take turns on shared, after the others.
	own map[string]node
	// salt keeps namespaces apart from those of an earlier suite. It is empty on a new cluster, so that a seed meets the
	// same names each time.
	salt    string
	digests map[string]scenario.Digest
	done    chan struct{}

	mu         sync.Mutex
	runs       map[string][]scenario.Run
	errs       map[string]error
	namespaces []string
}

// playable leaves out what needs a way to control the node when there is none.
func playable(s scenario.Scenario) bool {
	return !s.Disruptive() || *givenNode == "" || *nodeControl != ""
}

// perform starts to play the scenarios, and cleans up at the end of the suite.
func perform(all []scenario.Scenario) *performance {
	p := &performance{
		own: map[string]node{}, digests: map[string]scenario.Digest{}, done: make(chan struct{}),
		runs: map[string][]scenario.Run{}, errs: map[string]error{},
	}
	if len(all) == 0 {
		close(p.done)
		return p
	}
	p.openFolders(all)
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	if local == nil {
		p.shared, p.salt = connectToGivenNode(), rand.Text()
		DeferCleanup(p.removeNamespaces)
	} else {
		disruptive := filter(all, scenario.Scenario.Disruptive)
		each := fmt.Sprint("=", scenario.DeviceCount)
		nodes := simulateNodes(ctx, "scenarios", 1+len(disruptive), "--devices", scenario.DeviceDriver+each, "--device-plugins", scenario.DeviceResource+each)
		p.shared = nodes[0]
		for i, s := range disruptive {
			p.own[s.Name] = nodes[1+i]
		}
	}
	go func() {
		defer close(p.done)
		for range max(*record, 1) {
			p.round(ctx, all)
		}
		if *replay && *record == 0 {
			p.round(ctx, filter(all, p.disagrees))
		}
	}()
	DeferCleanup(func() {
		cancel()
		<-p.done
	})
	return p
}

// openFolders finds now what would otherwise fail after minutes of playing.
func (p *performance) openFolders(all []scenario.Scenario) {
	if *runDir != "" {
		Expect(os.MkdirAll(*runDir, 0o755)).To(Succeed())
	}
	if *scoreFile != "" {
		Expect(filepath.Dir(*scoreFile)).To(BeADirectory(), "the folder of -score")
	}
	if *record > 0 {
		Expect(os.MkdirAll(*digestDir, 0o755)).To(Succeed())
		return
	}
	for _, s := range all {
		digest, err := scenario.LoadDigest(*digestDir, s.Name)
		Expect(err).NotTo(HaveOccurred())
		p.digests[s.Name] = digest
	}
}

// wait returns when all is played.
func (p *performance) wait(ctx context.Context) {
	GinkgoHelper()
	select {
	case <-p.done:
	case <-ctx.Done():
		Fail("interrupted while the scenarios were playing")
	}
}

func (p *performance) disagrees(s scenario.Scenario) bool {
	return p.errs[s.Name] == nil && len(scenario.Judge(p.runs[s.Name][0], p.digests[s.Name])) > 0
}

// round plays each scenario once.
func (p *performance) round(ctx context.Context, all []scenario.Scenario) {
	var nodes sync.WaitGroup
	defer nodes.Wait()
	var together, inTurn []scenario.Scenario
	for _, s := range all {
		if own, has := p.own[s.Name]; has {
			nodes.Go(func() { p.playSideBySide(ctx, own, s) })
		} else if s.Disruptive() {
			inTurn = append(inTurn, s)
		} else {
			together = append(together, s)
		}
	}
	// The short ones then play in the shadow of the long ones, and add nothing to the suite's time.
	slices.SortStableFunc(together, func(a, b scenario.Scenario) int { return cmp.Compare(p.length(b), p.length(a)) })
	p.playSideBySide(ctx, p.shared, together...)
	for _, s := range inTurn {
		p.playSideBySide(ctx, p.shared, s)
	}
}

// length estimates how long a scenario plays: its sleeps, and its longest wait for a state.
func (p *performance) length(s scenario.Scenario) (total scenario.Seconds) {
	for _, window := range p.digests[s.Name].States {
		total = max(total, window.After[1])
	}
	for _, step := range s.Steps {
		total += step.Sleep
	}
	return total
}

func (p *performance) playSideBySide(ctx context.Context, on node, all ...scenario.Scenario) {
	if len(all) == 0 {
		return
	}
	if err := p.warmUp(ctx, on); err != nil {
		for _, s := range all {
			p.note(s, scenario.Run{}, err)
		}
		return
	}
	var playing sync.WaitGroup
	defer playing.Wait()
	slots := make(chan struct{}, maxSideBySide)
	for _, s := range all {
		slots <- struct{}{}
		playing.Go(func() {
			defer func() { <-slots }()
			run, err := liveplay.Play(ctx, s, on.stage(), p.newNamespace(on, s))
			p.note(s, run, err)
		})
		_ = liveplay.Sleep(ctx, *stagger) // The plays that are left report an interruption.
	}
}

// warmUp brings a node to where the recordings start: Ready, mature, and holding the images.
func (p *performance) warmUp(ctx context.Context, on node) error {
	if err := on.awaitReady(ctx); err != nil {
		return err
	}
	mature := time.Now().Add(maturity)
	warmup := scenario.Warmup()
	run, err := liveplay.Play(ctx, warmup, on.stage(), p.newNamespace(on, warmup))
	if err != nil {
		return err
	}
	if run.Stuck != "" {
		return fmt.Errorf("node %s cannot run the scenarios' images:\n%s", on.name, run.Transcript())
	}
	return liveplay.Sleep(ctx, time.Until(mature))
}

func (p *performance) newNamespace(on node, s scenario.Scenario) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for attempt := 0; ; attempt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%d", p.salt, on.name, s.Name, attempt))
		if name := fmt.Sprintf("%s%x", scenario.NamespacePrefix, sum[:5]); !slices.Contains(p.namespaces, name) {
			p.namespaces = append(p.namespaces, name)
			return name
		}
	}
}

// removeNamespaces waits for the end of the suite, since emptying a namespace keeps a control plane busy.
func (p *performance) removeNamespaces(ctx context.Context) error {
	for _, name := range p.namespaces {
		if err := p.shared.client.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{}); liveplay.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (p *performance) note(s scenario.Scenario, run scenario.Run, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.runs[s.Name] = append(p.runs[s.Name], run)
		err = saveRun(s, run)
	}
	p.errs[s.Name] = errors.Join(p.errs[s.Name], err)
}

func saveRun(s scenario.Scenario, run scenario.Run) error {
	if *runDir == "" {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(*runDir, s.Name+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(run), file.Close())
}

func filter(all []scenario.Scenario, keep func(scenario.Scenario) bool) []scenario.Scenario {
	return slices.DeleteFunc(slices.Clone(all), func(s scenario.Scenario) bool { return !keep(s) })
}
