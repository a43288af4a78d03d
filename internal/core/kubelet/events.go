package kubelet

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// eventSender sends a kubelet's events one after another.
type eventSender struct {
	queue timerq.FIFO[queuedEvent]
	// node is the history of the Node's own events.
	node    event.Log
	tries   int
	retryAt simtime.Time
}

type queuedEvent struct {
	event.Record
	// pod is nil for an event about the Node.
	pod *podspec.Pod
}

const (
	// maxNodeEvents is the kubelet's own limit. maxGroupEvents bounds the memory
	// that thousands of full queues would take.
	maxNodeEvents  = 1000
	maxGroupEvents = 200_000

	eventTries = 12
	eventRetry = 10 * time.Second
)

func (s *eventSender) deadline(now simtime.Time) simtime.Time { return future(s.retryAt, now) }

// Record implements podworker.Host.
func (p *pod) Record(e event.Event) {
	if !p.api.Disregarded {
		p.node.record(&p.events, p.api, e)
	}
}

// recordNode takes an event about the Node.
// It mirrors nodeRefWithUID in pkg/kubelet/kubelet_node_status.go.
func (n *Node) recordNode(e event.Event) {
	e.WithoutUID = e.WithoutUID || n.kubelet.heard == nil
	n.record(&n.kubelet.events.node, nil, e)
}

func (n *Node) record(log *event.Log, about *podspec.Pod, e event.Event) {
	counts, queue := &n.group.Counts, &n.kubelet.events.queue
	// Even a lean node says why it ignores what a user wrote, or holds a pod.
	if !n.group.Profile.Events && e.Reason != overBudget && e.Reason != invalidAnnotation && e.Reason != notMeantForSimulation {
		return
	}
	if queue.Len() >= maxNodeEvents || counts.QueuedEvents >= maxGroupEvents {
		counts.DroppedEvents++
		return
	}
	record, send := log.Observe(n.now, e)
	if send {
		queue.Push(queuedEvent{record, about})
		counts.QueuedEvents++
	}
}

const invalidAnnotation = "InvalidAnnotation"

func (n *Node) nextEvent() request.Request {
	queued, wall := n.kubelet.events.queue.Front(), &n.group.Wall
	e := queued.Event.Value()
	about := v1.ObjectReference{Kind: "Node", APIVersion: "v1", Name: n.name}
	if !e.WithoutUID {
		about.UID = n.api.UID
	}
	if p := queued.pod; p != nil {
		about = v1.ObjectReference{
			Kind: "Pod", APIVersion: "v1", Namespace: p.Namespace, Name: p.Name, UID: p.UID,
			ResourceVersion: strconv.FormatUint(p.ResourceVersion, 10), FieldPath: e.FieldPath,
		}
	}
	out := &v1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: eventName(about.Name, queued.First)},
		InvolvedObject: about, Type: v1.EventTypeNormal, Reason: e.Reason, Message: strings.ToValidUTF8(e.Message, "\uFFFD"), Count: queued.Count,
		FirstTimestamp: metav1.NewTime(wall.Stamp(queued.First)), LastTimestamp: metav1.NewTime(wall.Stamp(queued.Last)),
		Source: v1.EventSource{Component: "kubelet", Host: n.name}, ReportingController: "kubelet", ReportingInstance: n.name,
	}
	if e.Warning {
		out.Type = v1.EventTypeWarning
	}
	return request.Event{Event: out}
}

func eventName(object string, first simtime.Time) string {
	suffix := "." + strconv.FormatInt(int64(first), 16)
	if room := validation.DNS1123SubdomainMaxLength - len(suffix); len(object) > room {
		object = strings.TrimRight(object[:room], ".-")
	}
	return object + suffix
}

// eventDone tries again if the server could not be reached, but not if it said no.
func (n *Node) eventDone(result request.Result) {
	s := &n.kubelet.events
	if result.Outcome == request.Unavailable {
		s.tries++
		if s.tries < eventTries {
			wait := eventRetry
			if s.tries == 1 {
				wait = n.key.N(uint64(n.now)).Between(0, eventRetry)
			}
			s.retryAt = n.now.Add(max(wait, result.RetryAfter))
			return
		}
		n.group.Counts.DroppedEvents++
	}
	s.tries = 0
	s.queue.Pop()
	n.group.Counts.QueuedEvents--
}
