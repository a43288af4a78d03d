package preload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
)

const pollInterval = 100 * time.Millisecond

// entry is one key of the rehearsal's etcd. Reading there shows every kind at one moment.
type entry struct {
	value  []byte
	object runtime.Object
}

// restless begins the keys that go on changing in a settled cluster.
var restless = []string{"/leases/", "/masterleases/", "/peerserverleases/", "/events/", "/horizontalpodautoscalers/", "/apiregistration.k8s.io/"}

// look reads the cluster, and reports whether anything has happened in it.
func (s *stage) look(ctx context.Context) (changed bool, err error) {
	entries := make(map[string]entry, len(s.entries))
	note := func(key string) {
		changed = changed || !slices.ContainsFunc(restless, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	}
	err = s.etcd.Range(ctx, func(found store.Entry) error {
		if old := s.entries[found.Key]; bytes.Equal(old.value, found.Value) {
			entries[found.Key] = old
			return nil
		}
		note(found.Key)
		object, err := s.etcd.Codec.Decode(found.Value)
		if err != nil && !strings.Contains(found.Key, s.marks.copy) {
			return nil // Another build of the API server may keep kinds of its own.
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", found.Key, err)
		}
		entries[found.Key] = entry{found.Value, object}
		return nil
	})
	for key := range s.entries {
		if _, kept := entries[key]; !kept {
			note(key)
		}
	}
	s.entries = entries
	return changed, err
}

// view is the objects of one look, in the order of their keys.
type view []runtime.Object

func (s *stage) view() (v view) {
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		v = append(v, s.entries[key].object)
	}
	return v
}

// only returns the objects of one type.
func only[T runtime.Object](objects []runtime.Object) (found []T) {
	for _, object := range objects {
		if typed, is := object.(T); is {
			found = append(found, typed)
		}
	}
	return found
}

// delay is a reason to wait.
type delay struct {
	why string
	// patience is for how long the cluster may stand still because of it.
	patience time.Duration
	// fatal is false if the original may be copied as it is, once patience has run out.
	fatal bool
}

// await returns when the cluster has stood still for the pause, and no delay has any patience left.
func (s *stage) await(ctx context.Context, pause time.Duration, delaysOf func(view) []delay) error {
	const reportEvery, limit = 5 * time.Second, 20 * time.Minute
	began := time.Now()
	lastChange, lastReport := began, began
	for {
		looked := time.Now()
		changed, err := s.look(ctx)
		if err != nil {
			return err
		}
		if changed {
			lastChange = time.Now()
		}
		still := time.Since(lastChange)
		delays := delaysOf(s.view())
		if i := slices.IndexFunc(delays, func(d delay) bool { return d.fatal && still >= d.patience }); i >= 0 {
			return fmt.Errorf("one copy of the manifest does not settle, on a sample of the nodes: %s", delays[i].why)
		}
		waiting := slices.IndexFunc(delays, func(d delay) bool { return still < d.patience })
		if waiting < 0 && still >= pause {
			for _, d := range delays[:min(len(delays), 3)] {
				s.load.report("copying it as it is, though %s", s.marks.plain(d.why))
			}
			return nil
		}
		why := "its objects go on changing"
		if waiting >= 0 {
			why = delays[waiting].why
		}
		if time.Since(began) > limit {
			return fmt.Errorf("one copy of the manifest has not settled in %v: %s", limit, why)
		}
		if time.Since(lastReport) > reportEvery {
			s.load.report("waiting, since %s", s.marks.plain(why))
			lastReport = time.Now()
		}
		// Looking at a large original must not starve the controllers that make it.
		if err := pauseIn(ctx, s.cluster, max(pollInterval, 5*time.Since(looked))); err != nil {
			return err
		}
	}
}

// pauseIn waits, unless ctx ends or the cluster fails.
func pauseIn(ctx context.Context, cluster *localcluster.Cluster, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case death := <-cluster.Died():
		return death
	case <-time.After(d):
		return nil
	}
}
