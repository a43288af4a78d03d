package event

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const start = simtime.Time(1e18)

// randomEvent repeats messages only where there are too few to fold. Beyond
// that, client-go forgets a random one, and has no single right answer. Nor
// are there more objects than a Log holds; see TestLogIsBounded.
func randomEvent(r *rand.Rand, serial int) Event {
	switch container := fmt.Sprint(r.IntN(2)); r.IntN(6) {
	case 0:
		return Event{Reason: "Repeats", FieldPath: container, Message: fmt.Sprint(r.IntN(foldFrom - 1))}
	case 1:
		return Event{Warning: true, Reason: "Repeats", FieldPath: container, Message: "0"}
	default:
		return Event{Warning: true, Reason: "Varies", FieldPath: container, Message: fmt.Sprint(serial)}
	}
}

func TestAgreesWithClientGo(t *testing.T) {
	var folded, dropped, repeated int
	for seed := range uint64(30) {
		r, now, log := rand.New(rand.NewPCG(seed, 0)), start, Log{}
		clock := clocktesting.NewFakeClock(now.Std())
		correlator := record.NewEventCorrelator(clock)
		firstOf, nameOf := map[string]simtime.Time{}, map[simtime.Time]string{}
		pace := []time.Duration{time.Second, time.Minute, 3 * time.Minute}[seed%3]
		for i := range 300 {
			if r.IntN(4) > 0 {
				now = now.Add(time.Duration(r.Int64N(int64(pace))))
			}
			if i == 150 {
				now = now.Add(foldWindow + 1)
			}
			clock.SetTime(now.Std())
			e, stamp := randomEvent(r, i), metav1.NewTime(now.Std())
			want, err := correlator.EventCorrelate(&v1.Event{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, InvolvedObject: v1.ObjectReference{FieldPath: e.FieldPath},
				Type: fmt.Sprint(e.Warning), Reason: e.Reason, Message: e.Message, Count: 1, FirstTimestamp: stamp, LastTimestamp: stamp,
			})
			got, send := log.Observe(now, e)
			if err != nil || send == want.Skip {
				t.Fatalf("seed %d, event %d: send is %v, and client-go's skip %v (%v)", seed, i, send, want.Skip, err)
			}
			if !send {
				dropped++
				continue
			}
			w := want.Event
			if _, known := firstOf[w.Name]; !known && nameOf[got.First] == "" {
				firstOf[w.Name], nameOf[got.First] = got.First, w.Name
			}
			if got.Event.Value().Message != w.Message || got.Count != w.Count || got.Last != now || firstOf[w.Name] != got.First ||
				got.First.Std().Sub(w.FirstTimestamp.Time).Abs() > time.Microsecond {
				t.Fatalf("seed %d, event %d:\n got %+v\nwant %v", seed, i, got, w)
			}
			if strings.HasPrefix(got.Event.Value().Message, foldPrefix) {
				folded++
			} else if got.Count > 1 {
				repeated++
			}
		}
	}
	if min(folded, dropped, repeated) < 100 {
		t.Errorf("only %d folded, %d dropped and %d repeated events were compared", folded, dropped, repeated)
	}
}

func TestFloodKeepsOtherCounts(t *testing.T) {
	var log Log
	started := Event{Reason: "Started"}
	log.Observe(start, started)
	for i := range 1000 {
		log.Observe(start.Add(time.Duration(i)*time.Second), Event{Warning: true, Reason: "Unhealthy", Message: fmt.Sprint(i)})
	}
	if got, send := log.Observe(start.Add(time.Hour), started); !send || got.Count != 2 || got.First != start {
		t.Errorf("got %+v, send %v", got, send)
	}
}

func TestLogIsBounded(t *testing.T) {
	var log Log
	for i := range 1000 {
		got, _ := log.Observe(start, Event{Reason: fmt.Sprint(i), Message: strings.Repeat("x", 2*maxTextSize)})
		if len(got.Event.Value().Message) > maxTextSize || len(log.entries) > maxEntries || got.Count != 1 {
			t.Fatalf("%d entries, a message of %d bytes, count %d", len(log.entries), len(got.Event.Value().Message), got.Count)
		}
	}
}

func TestObjectsShareWhatTheirEventsSay(t *testing.T) {
	logs := make([]Log, 10_000)
	before := liveHeap()
	for i := range logs {
		for _, reason := range []string{"Pulled", "Created", "Started"} {
			logs[i].Observe(start, Event{Reason: reason, Message: strings.Repeat(reason, 10)})
		}
	}
	if each := (liveHeap() - before) / int64(len(logs)); each > 160 {
		t.Errorf("three events take %d bytes in each Log", each)
	}
	runtime.KeepAlive(logs)
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
