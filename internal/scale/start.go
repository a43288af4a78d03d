package scale

import (
	"fmt"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// neverQuiet is the error of a controller that does not get through its work.
type neverQuiet struct{ after time.Duration }

func (n *neverQuiet) Error() string {
	return fmt.Sprintf("the controller was still working flat out after %v", n.after.Round(time.Second))
}

// startController starts the controller on the standing load, and waits until it is quiet. A few objects
// change beforehand. It takes all objects in no particular order, so the last of the few shows when it is nearly through.
func (s *stage) startController() error {
	controller := s.cluster.Controller
	if controller == nil {
		s.readVersions()
		return s.driver.Settle(s.ctx)
	}
	const oneIn, most = 20, 10
	awaitReactions, err := s.driver.Poke(s.ctx, min(1+s.cluster.Workload.Copies/oneIn, most))
	if err != nil {
		return err
	}
	s.tell("starting the controller")
	s.start = newFindings(s.Load, s.Options)
	s.meter = &cost.Meter{Process: controller.Process, Queues: s.Test.Queues}
	watch := s.observe()
	began := time.Now()
	s.startedAt = began
	defer func() {
		s.start.digestController([]cost.Usage{s.meter.SinceStart(s.ctx, began)}, s.meter)
		watch.finish(s.ctx, s.start)
	}()
	err = controller.Start(s.ctx)
	if err != nil {
		return err
	}
	profile := s.profileLateStart(began)
	defer func() { s.profiles[scalereport.CatchUpProfileFile] = profile() }()

	limit := s.patience()
	if objective := s.Objectives[scalereport.CatchUp]; objective > 0 && s.searches() {
		limit = max(objective-time.Since(began), time.Millisecond)
	}
	last, finished, err := awaitReactions(s.ctx, limit)
	if !finished {
		last = time.Now()
	}
	catchUp := scalereport.Summarize([]time.Duration{max(0, last.Sub(began))})
	if !finished {
		catchUp.Unfinished = 1
	}
	s.Latencies[scalereport.CatchUp] = catchUp
	s.judge(s.Objectives)
	if err != nil || s.over() {
		return err
	}
	return s.awaitQuiet()
}

// patience is how long a controller may work flat out. A load that the user has named is worth a longer wait.
func (s *stage) patience() time.Duration {
	if s.searches() {
		return max(s.Stall, s.Objectives[scalereport.CatchUp])
	}
	return max(5*s.Stall, s.Objectives[scalereport.CatchUp])
}

// awaitQuiet keeps the first work after a start out of the rounds. Where one sync is linear in the load, that work is quadratic.
func (s *stage) awaitQuiet() error {
	const calm = time.Second
	controller := s.cluster.Controller
	s.tell("waiting until the controller is quiet")
	lull, err := s.awaitLull(calm)
	if err != nil {
		return err
	}
	// It is also quiet while it waits for its caches. Asking about those costs it CPU, so that comes second.
	if controller.AwaitCaches != nil {
		asked := time.Now()
		err = controller.AwaitCaches(s.ctx)
		if err == nil && time.Since(asked) > calm {
			lull, err = s.awaitLull(calm)
		}
	}
	s.hasStandingWork = lull.Standing
	s.ledger.startSeconds = lull.At.Sub(s.startedAt).Seconds()
	s.ledger.startCPUSeconds = lull.CPUSeconds
	if err == nil {
		s.readVersions()
	}
	return err
}

func (s *stage) awaitLull(calm time.Duration) (cost.Lull, error) {
	lull, err := s.meter.AwaitLull(s.ctx, s.ledger.idleCores(), calm, s.patience())
	if err == nil && !lull.Reached {
		err = &neverQuiet{s.patience()}
	}
	return lull, err
}

// profileLateStart profiles the last quarter of the time that the controller has to catch up, if it comes to that.
// The function that it returns gives the profile, or nil if none was taken.
func (s *stage) profileLateStart(began time.Time) func() []byte {
	const longest = 15 * time.Second
	allowed := s.Objectives[scalereport.CatchUp]
	if allowed == 0 {
		allowed = s.patience()
	}
	length := min(max(allowed/4, time.Second), longest)
	profile := make(chan []byte, 1)
	timer := time.AfterFunc(time.Until(began.Add(allowed-length)), func() {
		data, _ := s.meter.Profile(s.ctx, length) // The step does without.
		profile <- data
	})
	return func() []byte {
		if timer.Stop() {
			return nil
		}
		return <-profile
	}
}
