package dra

import (
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// at returns the one slice of these tests. Its pool's generation is its version.
func at(version int) *resourcev1.ResourceSlice {
	return &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: "slice", ResourceVersion: strconv.Itoa(version)},
		Spec:       resourcev1.ResourceSliceSpec{NodeName: new("node"), Pool: resourcev1.ResourcePool{Generation: int64(version)}},
	}
}

func TestTheNewestOfAWriteAndTheWatchCounts(t *testing.T) {
	const gone = 0
	type answer = func(*resourcev1.ResourceSlice)
	for name, c := range map[string]struct {
		play func(*seen, answer)
		want int64
	}{
		"the watch is silent":            {func(_ *seen, stored answer) { stored(at(5)) }, 5},
		"it shows an older version late": {func(s *seen, stored answer) { stored(at(5)); s.put(at(4)) }, 5},
		"it shows an older deletion":     {func(s *seen, stored answer) { stored(at(5)); s.remove(at(4)) }, 5},
		"it shows a newer version":       {func(s *seen, stored answer) { stored(at(5)); s.put(at(6)) }, 6},
		"it shows a newer deletion":      {func(s *seen, stored answer) { stored(at(5)); s.remove(at(6)) }, gone},
		"a change overtakes the answer":  {func(s *seen, stored answer) { s.put(at(6)); stored(at(5)) }, 6},
		"a deletion overtakes it":        {func(s *seen, stored answer) { s.remove(at(6)); stored(at(5)) }, gone},
		"an empty list overtakes it":     {func(s *seen, stored answer) { s.replace(nil); stored(at(5)) }, gone},
	} {
		s := &seen{echoes: map[content]content{}}
		s.replace([]*resourcev1.ResourceSlice{at(1)})
		c.play(s, s.beginWrite(at(5)))
		NewWithT(t).Expect(s.of("node")["slice"].generation).To(Equal(c.want), name)
	}
}
