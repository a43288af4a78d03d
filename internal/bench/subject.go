package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/peers"
	"github.com/kubeletsim/kubeletsim/internal/testcluster"
)

// subject is one "kubeletsim run" on a control plane of its own.
type subject struct {
	meter
	cluster                  *testcluster.Cluster
	binary, profile, address string
	output                   *os.File
}

func newSubject(ctx context.Context, t trial, profile string) (*subject, error) {
	binary, err := testcluster.SimulatorBinary()
	if err != nil {
		return nil, err
	}
	output, err := os.Create(t.log())
	if err != nil {
		return nil, err
	}
	cluster, err := testcluster.New(ctx, testcluster.Options{})
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return &subject{meter: meter{trial: t, client: cluster.Client}, cluster: cluster, binary: binary, profile: profile, output: output}, nil
}

func (s *subject) kill() {
	for _, p := range s.processes {
		p.Kill()
	}
	s.processes = nil
}

func (s *subject) close() error {
	s.kill()
	return errors.Join(s.cluster.Close(), s.output.Close())
}

// launch starts a simulator, in place of any other, and waits until it runs all nodes and pods.
func (s *subject) launch(ctx context.Context) error {
	s.kill()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = free.Addr().String()
	if err := free.Close(); err != nil {
		return err
	}
	process, err := peers.Start(exec.Command(s.binary, "run", "--kubeconfig", s.cluster.Kubeconfig(), "--nodes", strconv.Itoa(s.Nodes),
		"--taint=false", "--profile", s.profile, "--metrics-address", s.address, "--pprof"), s.output)
	if err != nil {
		return err
	}
	s.processes = append(s.processes, process)
	return s.await(ctx, func(ctx context.Context) (bool, error) {
		_, err := s.get(ctx, "/readyz")
		return err == nil, nil
	})
}

func (s *subject) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return body, errors.Join(err, response.Body.Close())
}

const (
	statusWrites = "kubeletsim_requests_total/statuses"
	goroutines   = "go_goroutines"
)

// metrics returns the simulator's gauges and counters, by name or by NAME/LANE.
func (s *subject) metrics(ctx context.Context) (map[string]float64, error) {
	text, err := s.get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			key := name
			for _, label := range m.GetLabel() {
				if label.GetName() == "lane" {
					key += "/" + label.GetValue()
				}
			}
			values[key] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	for _, needed := range []string{statusWrites, goroutines} {
		if _, found := values[needed]; !found {
			return nil, fmt.Errorf("the simulator has no metric %s", needed)
		}
	}
	return values, nil
}

// level is what a process holds at rest.
type level struct{ heapKiB, goroutines float64 }

// The text of a heap profile has the heap as it was straight after the collection.
// The metric would also count the garbage of writing that profile.
var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// atRest waits until the lanes have let their workers go. It leaves the heap's profile beside the log.
func (s *subject) atRest(ctx context.Context, name string) (level, error) {
	var profile []byte
	err := sleep(ctx, 30*time.Second)
	// What pools and weak pointers hold takes more than one collection to go.
	for i := 0; i < 3 && err == nil; i++ {
		profile, err = s.get(ctx, "/debug/pprof/heap?gc=1&debug=1")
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
	return level{size / 1024, m[goroutines]}, errors.Join(sizeErr, err)
}

func (s *subject) fault(ctx context.Context, action string) error {
	if out, err := exec.CommandContext(ctx, s.binary, "fault", action, "--all", "--kubeconfig", s.cluster.Kubeconfig(), "--timeout", "5m").CombinedOutput(); err != nil {
		return fmt.Errorf("fault %s: %w: %s", action, err, out)
	}
	return nil
}

// start makes the pods numbered from first up to end, and waits until the simulator has nothing left to say about them.
func (s *subject) start(ctx context.Context, spec v1.PodSpec, first, end int) error {
	err := each(ctx, end-first, func(ctx context.Context, i int) error {
		return s.create(ctx, first+i, fmt.Sprint("sim-", (first+i)%s.Nodes), spec)
	})
	if err != nil {
		return err
	}
	if err := s.await(ctx, s.none("status.phase=Pending")); err != nil {
		return err
	}
	return s.await(ctx, func(ctx context.Context) (bool, error) {
		m, err := s.metrics(ctx)
		return m["kubeletsim_queued_statuses"]+m["kubeletsim_queued_events"] == 0, err
	})
}

// clear deletes all pods.
func (s *subject) clear(ctx context.Context) error {
	if err := s.client.CoreV1().Pods(v1.NamespaceDefault).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return s.await(ctx, s.none(""))
}
