package scale

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

type run struct {
	*Options
	*Cluster
	client   kubernetes.Interface
	operator operate.Cluster
	tracker  tracker
	random   *rand.Rand
	rolls    atomic.Int64

	// fixedSize is the number of objects, if the load is something else.
	fixedSize int
	// load is that of the present step.
	load   int
	toldAt time.Time
}

// Run searches for the limit. It adds to the report, and saves it after each step. If ctx
// ends, it returns the cause, unless that is a Death in a step: that step has then failed.
func Run(ctx context.Context, options *Options, cluster *Cluster, report *scalereport.Report, out scalereport.Folder) error {
	config := rest.CopyConfig(cluster.REST)
	config.QPS, config.ContentType, config.WarningHandlerWithContext = -1, runtime.ContentTypeProtobuf, apiclient.NewWarnings()
	client, clientErr := kubernetes.NewForConfig(config)
	operator, err := apiclient.New(apiclient.Config{REST: cluster.REST})
	if err := errors.Join(clientErr, err); err != nil {
		return err
	}
	defer operator.Close()
	fixedSize := 0
	if options.Test.FailsNodes {
		// The scheduler spreads the pods of one Deployment over the nodes, but not those of many.
		turned := *options
		fixedSize, turned.Replicas, options = options.Replicas, cluster.Nodes, &turned
	}
	r := &run{
		fixedSize: fixedSize,
		Options:   options, Cluster: cluster, client: client, operator: operate.Cluster{Client: operator},
		tracker: tracker{test: options.Test, replicas: options.Replicas, pods: map[types.UID]*pod{}},
		random:  rand.New(rand.NewPCG(uint64(options.Seed), 0)), toldAt: time.Now(),
	}
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := r.watch(ctx, &watches); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	return r.search(ctx, report, out)
}

func (r *run) search(ctx context.Context, report *scalereport.Report, out scalereport.Folder) error {
	s := search{start: r.Start, most: r.Max, precision: r.Precision}
	for load, more := s.next(); more; load, more = s.next() {
		step, err := r.step(ctx, load)
		if err != nil {
			return err
		}
		r.tell("%s", describe(step.Step))
		report.Steps = append(report.Steps, step.Step)
		s.record(load, step.Passed)

		// The limit is at the lightest load that has failed, or else beyond the heaviest.
		if !step.Passed || s.failed == 0 {
			for name, data := range step.profiles {
				err = errors.Join(err, out.WriteFile(name, data))
			}
		}
		report.Seconds = time.Since(report.Began).Seconds()
		report.Conclude()
		if err := errors.Join(err, out.Write(report)); err != nil {
			return err
		}
		if endsSearch(step.trouble) {
			return nil
		}
	}
	report.Complete = true
	return nil
}

func describe(step scalereport.Step) string {
	if !step.Passed {
		return step.Outcome() + ": " + strings.Join(step.Missed, "; ")
	}
	var times []string
	for _, m := range scalereport.Judged {
		if l, ok := step.Latencies[m]; ok {
			times = append(times, m.Title()+" "+scalereport.Seconds(l.P99))
		}
	}
	return step.Outcome() + ": " + strings.Join(times, ", ")
}
