package apiclient

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// history is a resource whose lists fail and whose watches break off and expire, at random.
type history struct {
	mu     sync.Mutex
	random *rand.Rand
	// events[i] has the version i+1. A watch cannot start before compacted.
	events    []watch.Event
	objects   map[string]*v1.Pod
	compacted int
	calm      bool
}

func (h *history) change() {
	h.mu.Lock()
	defer h.mu.Unlock()
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(h.random.IntN(20)), ResourceVersion: strconv.Itoa(len(h.events) + 1)}}
	kind := watch.Added
	if h.objects[pod.Name] != nil {
		kind = []watch.EventType{watch.Modified, watch.Deleted}[h.random.IntN(2)]
	}
	if h.objects[pod.Name] = pod; kind == watch.Deleted {
		delete(h.objects, pod.Name)
	}
	if h.events = append(h.events, watch.Event{Type: kind, Object: pod}); h.random.IntN(10) == 0 {
		h.compacted = len(h.events)
	}
}

func (h *history) fails() bool { return !h.calm && h.random.IntN(4) == 0 }

func (h *history) list() (*v1.PodList, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fails() {
		return nil, errors.New("no answer")
	}
	list := &v1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(h.events))}}
	for _, pod := range h.objects {
		list.Items = append(list.Items, *pod)
	}
	return list, nil
}

// watch gives a part of what has happened since a version, and ends.
func (h *history) watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	time.Sleep(time.Second)
	h.mu.Lock()
	defer h.mu.Unlock()
	from, _ := strconv.Atoi(options.ResourceVersion)
	expired, w := apierrors.NewResourceExpired("too old"), watch.NewFakeWithChanSize(len(h.events)+2, false)
	defer w.Stop()
	switch {
	case h.fails():
		return nil, apierrors.NewTooManyRequests("later", 1)
	case from < h.compacted && h.fails():
		return nil, expired
	case from < h.compacted:
		w.Error(&expired.ErrStatus)
		return w, nil
	}
	for ; from < len(h.events) && !h.fails(); from++ {
		w.Action(h.events[from].Type, h.events[from].Object)
	}
	if w.Action(watch.Bookmark, &v1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(from)}}); h.fails() {
		w.Error(&apierrors.NewInternalError(errors.New("broken")).ErrStatus)
	}
	return w, nil
}

// plainList keeps a reflector to lists and watches.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

func TestFollowAgreesWithAReflector(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			h := &history{random: rand.New(rand.NewPCG(seed, 0)), objects: map[string]*v1.Pod{}}
			h.change()
			ctx, stop := context.WithCancel(quiet(t.Context()))
			var running sync.WaitGroup

			store := cache.NewStore(cache.MetaNamespaceKeyFunc)
			reflector := cache.NewReflector(plainList{&cache.ListWatch{
				ListWithContextFunc:  func(context.Context, metav1.ListOptions) (runtime.Object, error) { return h.list() },
				WatchFuncWithContext: h.watch,
			}}, &v1.Pod{}, store, 0)
			running.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(time.Second) {
					_ = reflector.ListAndWatchWithContext(ctx)
				}
			})

			followed, latest := map[string]string{}, 0
			running.Go(func() {
				(&Client{}).follow(ctx, source{
					list: func(context.Context) (string, error) {
						list, err := h.list()
						if err != nil {
							return "", err
						}
						clear(followed)
						for _, pod := range list.Items {
							followed[pod.Name] = pod.ResourceVersion
						}
						latest, _ = strconv.Atoi(list.ResourceVersion)
						return list.ResourceVersion, nil
					},
					watch: h.watch,
					event: func(e watch.Event) {
						pod := e.Object.(*v1.Pod)
						if latest++; pod.ResourceVersion != strconv.Itoa(latest) {
							t.Errorf("seed %d: got version %s, not %d", seed, pod.ResourceVersion, latest)
						}
						if followed[pod.Name] = pod.ResourceVersion; e.Type == watch.Deleted {
							delete(followed, pod.Name)
						}
					},
				})
			})

			for range 200 {
				h.change()
				time.Sleep(700 * time.Millisecond)
			}
			h.mu.Lock()
			h.calm = true
			h.mu.Unlock()
			time.Sleep(2 * time.Minute)
			stop()
			running.Wait()

			reflected := map[string]string{}
			for _, object := range store.List() {
				reflected[object.(*v1.Pod).Name] = object.(*v1.Pod).ResourceVersion
			}
			NewWithT(t).Expect(followed).To(SatisfyAll(Equal(reflected), HaveLen(len(h.objects))), "seed %d", seed)
		})
	}
}

func TestFollowBacksOff(t *testing.T) {
	for _, c := range []struct {
		err         error
		least, most time.Duration
	}{
		{errors.New("refused"), 4 * time.Second, 8 * time.Second},
		{apierrors.NewTooManyRequests("later", 30), 30 * time.Second, 38 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), 10*time.Minute)
			defer stop()
			var tries []time.Time
			(&Client{}).follow(ctx, source{list: func(context.Context) (string, error) {
				tries = append(tries, time.Now())
				return "", c.err
			}})
			g, waits := NewWithT(t), map[time.Duration]bool{}
			for i := 6; i < len(tries); i++ {
				wait := tries[i].Sub(tries[i-1])
				g.Expect(wait).To(SatisfyAll(BeNumerically(">=", c.least), BeNumerically("<=", c.most)))
				waits[wait] = true
			}
			g.Expect(len(waits)).To(BeNumerically(">", 5), "different waits")
		})
	}
}

func TestFollowResumesAtOnceAWatchThatMadeProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		began, seen := time.Now(), 0
		(&Client{}).follow(ctx, source{
			list: func(context.Context) (string, error) { return "0", nil },
			watch: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
				w := watch.NewFakeWithChanSize(1, false)
				defer w.Stop()
				w.Add(&v1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: strconv.Itoa(seen + 1)}})
				return w, nil
			},
			event: func(watch.Event) {
				if seen++; seen == 10 {
					stop()
				}
			},
		})
		NewWithT(t).Expect(time.Since(began)).To(BeZero())
	})
}
