// Package event counts, folds and filters the events of one object, as
// client-go's EventCorrelator does for a kubelet. That one keeps thousands of
// whole events for each node, long after their pods are gone; a Log is about a
// hundred bytes, and goes with its object.
package event

import (
	"crypto/sha256"
	"slices"
	"time"
	"unique"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Event is one occurrence.
type Event struct {
	Warning bool
	// WithoutUID is true if it names its Node without a UID, as a kubelet's managers do, and the kubelet itself until it has seen the Node.
	WithoutUID bool
	Reason     string
	// FieldPath names the container, if it is about one.
	FieldPath string
	Message   string
}

// Record is an Event object: all occurrences so far of one event.
type Record struct {
	// Event is interned, since most pods have the same few, and tens of thousands can wait for a busy server.
	Event unique.Handle[Event]
	// First is unique within a Log, and so gives the object its name.
	First, Last simtime.Time
	Count       int32
}

// Log is the history of one object. Its zero value is empty.
type Log struct {
	entries []entry
	newest  simtime.Time
	// refilled is, for normal events and for warnings, when the spam filter's bucket will be full again.
	refilled [2]simtime.Time
}

type entry struct {
	event       unique.Handle[Event]
	first, last simtime.Time
	count       int32
	// recent is true while its message counts towards folding.
	recent bool
	folded bool
}

// resembles reports whether the entry's event can be folded with e.
func (old *entry) resembles(e Event) bool {
	own := old.event.Value()
	return own.Warning == e.Warning && own.Reason == e.Reason
}

func (old *entry) message() string { return old.event.Value().Message }

const (
	foldFrom    = 10
	foldWindow  = 600 * time.Second
	foldPrefix  = "(combined from similar events): "
	spamBurst   = 25
	spamRefill  = 300 * time.Second
	maxEntries  = 64
	maxTextSize = 10 << 10
)

// Observe adds an occurrence. It returns what to send, unless the spam filter
// drops it; a dropped occurrence still counts.
func (l *Log) Observe(now simtime.Time, e Event) (Record, bool) {
	message := e.Message[:min(len(e.Message), maxTextSize)]
	e.Message = identity(message)
	kept := unique.Make(e)
	fold := l.fold(now, e)
	// Messages that were only ever folded must not push out those that have counts.
	l.entries = slices.DeleteFunc(l.entries, func(old entry) bool { return old.count == 0 && !old.recent })
	own := l.find(now, kept, false)
	own.last, own.recent = now, true
	if fold {
		message = foldPrefix + message
		own = l.find(now, kept, true)
		own.event, own.last = kept, now
	}
	own.count++
	record := Record{Event: kept, First: own.first, Last: own.last, Count: own.count}
	if message != e.Message {
		e.Message = message
		record.Event = unique.Make(e)
	}
	return record, l.allow(now, e.Warning)
}

// identity returns what a Log keeps of a message. It only has to tell messages apart,
// and a probe that fails with other output each time must not make its pod keep them all.
func identity(message string) string {
	const longest = 256
	if len(message) <= longest {
		return message
	}
	digest := sha256.Sum256([]byte(message))
	return string(digest[:])
}

// fold reports whether e makes too many different messages for its reason.
func (l *Log) fold(now simtime.Time, e Event) bool {
	var similar []*entry
	var last simtime.Time
	for i := range l.entries {
		if old := &l.entries[i]; old.recent && old.resembles(e) {
			similar, last = append(similar, old), max(last, old.last)
		}
	}
	messages := []string{e.Message}
	for _, old := range similar {
		if old.recent = now.Sub(last) <= foldWindow; old.recent && !slices.Contains(messages, old.message()) {
			messages = append(messages, old.message())
		}
	}
	if len(messages) < foldFrom {
		return false
	}
	// Forget one message, so that the next repeated one is again counted apart.
	for _, old := range similar {
		old.recent = old.recent && old.message() != messages[1]
	}
	return true
}

func (l *Log) find(now simtime.Time, e unique.Handle[Event], folded bool) *entry {
	oldest := 0
	for i := range l.entries {
		old := &l.entries[i]
		if old.folded == folded && (old.event == e || folded && old.resembles(e.Value())) {
			if old.count == 0 { // so far it was only ever folded
				old.first = l.stamp(now)
			}
			return old
		}
		if old.last < l.entries[oldest].last {
			oldest = i
		}
	}
	if len(l.entries) == maxEntries {
		l.entries = slices.Delete(l.entries, oldest, oldest+1)
	}
	l.entries = append(l.entries, entry{event: e, first: l.stamp(now), folded: folded})
	return &l.entries[len(l.entries)-1]
}

func (l *Log) stamp(now simtime.Time) simtime.Time {
	l.newest = max(now, l.newest+1)
	return l.newest
}

func (l *Log) allow(now simtime.Time, warning bool) bool {
	bucket := &l.refilled[0]
	if warning {
		bucket = &l.refilled[1]
	}
	full := max(*bucket, now).Add(spamRefill)
	if full.Sub(now) > spamBurst*spamRefill {
		return false
	}
	*bucket = full
	return true
}
