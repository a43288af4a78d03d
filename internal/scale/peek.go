package scale

import (
	"context"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
)

// glimpse is what one scrape shows of a controller at work.
type glimpse struct {
	queued int
	// lags is empty unless the controller says how far its informer of pods has got.
	lags []disturb.Sample
}

// change is one of a pod's, and when the test's own watch delivered it.
type change struct {
	version float64
	at      time.Time
}

// peek scrapes the controller near the end of a round, when most has piled up. Each scrape costs it as much as a disturbance.
func (s *stage) peek(span *cost.Span) (seen glimpse) {
	changes := s.podChanges(s.schedule.length * 9 / 10)
	asked := time.Now()
	snapshot := span.Peek(s.ctx)
	seen.queued = int(snapshot.Sum(queueDepth, s.meter.InQueues()))
	version, told := snapshot.Least(informerVersion, scrape.Where("resource", "pods"))
	if !told || len(changes) == 0 {
		return seen
	}
	// The lag is the age of the oldest change that the informer lacks.
	var lag disturb.Sample
	for _, c := range changes {
		if c.version > version {
			lag.Duration = asked.Sub(c.at)
			break
		}
	}
	seen.lags = []disturb.Sample{lag}
	return seen
}

// podChanges watches for so long. If it cannot, it waits all the same.
func (s *stage) podChanges(length time.Duration) (changes []change) {
	ctx, cancel := context.WithTimeout(s.ctx, length)
	defer cancel()
	defer func() { <-ctx.Done() }()
	client, err := metadata.NewForConfig(s.cluster.REST)
	if err != nil {
		return nil
	}
	// These options ask for changes from now on, and for no list.
	events, err := client.Resource(v1.SchemeGroupVersion.WithResource("pods")).Watch(ctx, metav1.ListOptions{
		SendInitialEvents: new(false), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	if err != nil {
		return nil
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, isObject := event.Object.(metav1.Object)
		if !isObject || event.Type == watch.Bookmark {
			continue
		}
		version, err := strconv.ParseFloat(pod.GetResourceVersion(), 64)
		if err == nil {
			changes = append(changes, change{version, time.Now()})
		}
	}
	return changes
}
