package dra

import (
	"crypto/sha256"
	"maps"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// content stands for all that a driver decides of a slice, but for its pool's generation.
type content struct {
	owner  types.UID
	digest [sha256.Size]byte
}

func contentOf(slice *resourcev1.ResourceSlice) (c content) {
	if owner := metav1.GetControllerOfNoCopy(slice); owner != nil {
		c.owner = owner.UID
	}
	spec := slice.Spec
	spec.Pool.Generation = 0
	encoded, _ := spec.Marshal() // A spec holds nothing that can fail to encode.
	c.digest = sha256.Sum256(encoded)
	return c
}

// seenSlice is all that is kept of a slice.
type seenSlice struct {
	content
	driver     string
	generation int64
	version    uint64
}

func summaryOf(slice *resourcev1.ResourceSlice) seenSlice {
	return seenSlice{contentOf(slice), slice.Spec.Driver, slice.Spec.Pool.Generation, podspec.ParseVersion(slice.ResourceVersion)}
}

// seen is what the watch has shown of the group's slices, and what was written that it has yet to show.
// With the watch alone, the news of a pool's first slice would make the others look outdated, and the pool would be written again.
type seen struct {
	mu sync.Mutex
	// lists counts the whole lists, and watched is the version of the watch's last news since.
	lists   int
	watched uint64
	// byNode is indexed by the name of the node, and then by that of the slice.
	byNode map[string]map[string]seenSlice
	// echoes has what the server made of a content, where that differs: an older one drops fields, and that is no cause to write again.
	echoes map[content]content
}

func nodeOf(slice *resourcev1.ResourceSlice) string { return ptr.Deref(slice.Spec.NodeName, "") }

// put takes a slice from the watch.
func (s *seen) put(slice *resourcev1.ResourceSlice) {
	node, summary := nodeOf(slice), summaryOf(slice)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched = summary.version
	s.keep(node, slice.Name, summary)
}

// keep is for a caller that has the lock.
func (s *seen) keep(node, name string, summary seenSlice) {
	if s.byNode[node][name].version > summary.version {
		return
	}
	if s.byNode[node] == nil {
		s.byNode[node] = map[string]seenSlice{}
	}
	s.byNode[node][name] = summary
}

// remove takes a deletion from the watch.
func (s *seen) remove(slice *resourcev1.ResourceSlice) {
	node, version := nodeOf(slice), podspec.ParseVersion(slice.ResourceVersion)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watched = version
	if s.byNode[node][slice.Name].version > version {
		return
	}
	delete(s.byNode[node], slice.Name)
	if len(s.byNode[node]) == 0 {
		delete(s.byNode, node)
	}
}

// replace takes a whole list, and returns the nodes whose slices it shows to have changed.
func (s *seen) replace(list []*resourcev1.ResourceSlice) (changed []string) {
	fresh := seen{byNode: map[string]map[string]seenSlice{}}
	for _, slice := range list {
		fresh.put(slice)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for node, had := range s.byNode {
		if !maps.Equal(had, fresh.byNode[node]) {
			changed = append(changed, node)
		}
	}
	s.byNode = fresh.byNode
	s.lists++
	s.watched = 0
	return changed
}

// of returns a copy of one node's slices, by name.
func (s *seen) of(node string) map[string]seenSlice {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.byNode[node])
}

// beginWrite returns a function that takes the slice as it was stored.
func (s *seen) beginWrite(sent *resourcev1.ResourceSlice) func(stored *resourcev1.ResourceSlice) {
	s.mu.Lock()
	lists := s.lists
	s.mu.Unlock()
	return func(stored *resourcev1.ResourceSlice) {
		wanted, summary := contentOf(sent), summaryOf(stored)
		s.mu.Lock()
		defer s.mu.Unlock()
		if wanted != summary.content {
			s.echoes[wanted] = summary.content
		}
		// A watch or a list that has overtaken the answer may have shown the slice's deletion already.
		if s.lists == lists && s.watched < summary.version {
			s.keep(nodeOf(stored), stored.Name, summary)
		}
	}
}

// shows reports whether a slice that was seen is what comes of writing another.
func (s *seen) shows(has seenSlice, slice *resourcev1.ResourceSlice) bool {
	wanted := contentOf(slice)
	s.mu.Lock()
	defer s.mu.Unlock()
	echo, altered := s.echoes[wanted]
	return has.content == wanted || altered && has.content == echo
}
