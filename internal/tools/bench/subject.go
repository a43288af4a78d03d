package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// subject is one "kubeletsim run".
type subject struct {
	meter
	kubeconfig               string
	binary, profile, address string
	group                    string
	args                     []string
}

// newSubject begins a new log, and starts nothing yet.
func newSubject(t trial, profile string, client kubernetes.Interface, kubeconfig string) (*subject, error) {
	binary, err := testcluster.SimulatorBinary()
	s := &subject{meter: meter{trial: t, client: client}, kubeconfig: kubeconfig, binary: binary, profile: profile, group: "sim"}
	return s, errors.Join(err, os.RemoveAll(t.log()))
}

func (s *subject) kill() {
	for _, p := range s.processes {
		p.Kill()
	}
	s.processes = nil
}

// launch starts a simulator, in place of any other, and waits until it runs all nodes and pods.
func (s *subject) launch(ctx context.Context) (err error) {
	s.kill()
	s.address, err = localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	process, err := child.StartLogged(exec.Command(s.binary, append([]string{"run", "--kubeconfig", s.kubeconfig, "--nodes", strconv.Itoa(s.Nodes),
		"--group", s.group, "--taint=false", "--profile", s.profile, "--metrics-address", s.address, "--pprof"}, s.args...)...), s.log())
	if err != nil {
		return err
	}
	s.processes = append(s.processes, process)
	return s.await(ctx, func(ctx context.Context) (bool, error) {
		_, err := s.endpoint().Get(ctx, "/readyz")
		return err == nil, nil
	})
}

func (s *subject) endpoint() scrape.Endpoint {
	return scrape.Endpoint{URL: "http://" + s.address, Client: http.DefaultClient}
}

// profileCPU takes that long, and leaves the profile beside the log.
func (s *subject) profileCPU(ctx context.Context, name string, d time.Duration) error {
	profile, err := s.endpoint().Get(ctx, fmt.Sprint("/debug/pprof/profile?seconds=", int(d.Seconds())))
	return errors.Join(err, os.WriteFile(filepath.Join(s.Dir, name+".cpu.pprof"), profile, 0o644))
}

// counters are the simulator's own figures.
type counters struct{ pods, statusWrites, queued, goroutines float64 }

func (s *subject) metrics(ctx context.Context) (c counters, err error) {
	m, err := s.endpoint().Metrics(ctx, "kubeletsim_", "go_goroutines")
	sum := func(name string, keep scrape.Filter) float64 {
		if m[name] == nil && err == nil {
			err = fmt.Errorf("the simulator has no metric %s", name)
		}
		return m.Sum(name, keep)
	}
	c = counters{
		pods: sum("kubeletsim_pods", nil), statusWrites: sum("kubeletsim_requests_total", scrape.Where("lane", "statuses")),
		queued: sum("kubeletsim_queued_statuses", nil) + sum("kubeletsim_queued_events", nil), goroutines: sum("go_goroutines", nil),
	}
	return c, err
}

// level is what a process holds at rest.
type level struct{ heapKiB, goroutines float64 }

// The text of a heap profile has the heap as it was straight after the collection.
// The metric would also count the garbage of writing that profile.
var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// atRest waits until the lanes have let their workers go. It leaves the heap's profile beside the log.
func (s *subject) atRest(ctx context.Context, name string) (level, error) {
	var profile []byte
	err := cost.Sleep(ctx, 30*time.Second)
	// What pools and weak pointers hold takes more than one collection to go.
	for i := 0; i < 3 && err == nil; i++ {
		profile, err = s.endpoint().Get(ctx, "/debug/pprof/heap?gc=1&debug=1")
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(s.Dir, name+".heap"), profile, 0o644)); err != nil {
		return level{}, err
	}
	match := heapAlloc.FindSubmatch(profile)
	if match == nil {
		return level{}, errors.New("the heap's profile does not give its size")
	}
	size, sizeErr := strconv.ParseFloat(string(match[1]), 64)
	m, err := s.metrics(ctx)
	return level{size / 1024, m.goroutines}, errors.Join(sizeErr, err)
}

func (s *subject) fault(ctx context.Context, action string) error {
	if out, err := exec.CommandContext(ctx, s.binary, "fault", action, "--all", "--kubeconfig", s.kubeconfig, "--timeout", "5m").CombinedOutput(); err != nil {
		return fmt.Errorf("fault %s: %w: %s", action, err, out)
	}
	return nil
}

// start makes the pods numbered from first up to end, and waits until the simulator has nothing left to say about them.
func (s *subject) start(ctx context.Context, spec v1.PodSpec, first, end int) error {
	err := each(ctx, end-first, func(ctx context.Context, i int) error {
		return s.create(ctx, first+i, fmt.Sprint(s.group, "-", (first+i)%s.Nodes), spec)
	})
	if err != nil {
		return err
	}
	if err := s.await(ctx, s.none("status.phase=Pending")); err != nil {
		return err
	}
	return s.await(ctx, func(ctx context.Context) (bool, error) {
		m, err := s.metrics(ctx)
		return m.queued == 0, err
	})
}

// clear deletes all pods.
func (s *subject) clear(ctx context.Context) error {
	if err := s.client.CoreV1().Pods(v1.NamespaceDefault).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return s.await(ctx, s.none(""))
}
