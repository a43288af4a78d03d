package shell

import "github.com/kubeletsim/kubeletsim/internal/core/simtime"

// BeganServing reports whether a known program has taken a port since the last call.
func (s *Sandbox) BeganServing() bool {
	began := s.beganServing
	s.beganServing = false
	return began
}

// Accept answers a request from another pod, for a port that the container Holds. The work is the caller's.
//
// No process runs for it, because the caller is in the middle of a step of its own, which this sandbox may have caused.
// The sandbox's Advance must follow.
func (c *Container) Accept(now simtime.Time, r Request, caller *Sandbox) Reply {
	wasDormant := c.machine == nil
	r.fromPeer = true
	reply := c.answer(now, r, caller)
	caller.Charge(c.sandbox.poll(now))
	// The budget looks at a sandbox's memory only after some work, and the log may have grown.
	c.sandbox.Charge(1)
	if wasDormant {
		c.doze()
	}
	// The caller's Version does not tell of changes here.
	reply.Until = now
	return reply
}

// answer gives a request to the container's listener, and charges the work to payer.
func (c *Container) answer(now simtime.Time, r Request, payer *Sandbox) Reply {
	m := c.awake()
	m.now = max(m.now, now)
	reply := unknownReply // It stands if the answer is beyond the limits.
	m.guard(func() {
		defer func() { payer.Charge(m.work) }()
		reply = m.listener(r.Port).answer(r)
	})
	return reply
}

// connectToPeer is connect for a host outside the pod. All but the known servers of other pods answer with success.
func (p *proc) connectToPeer(host string, r Request) (reply Reply, sure bool) {
	kubelet := p.m.environment().Kubelet
	if kubelet == nil {
		return unknownReply, false
	}
	reply, sure = kubelet.DialPeer(p.m.now, host, r)
	if reply.Until != simtime.Never {
		p.job.steady = false
		p.m.charge(connectWork)
	}
	return reply, sure
}
