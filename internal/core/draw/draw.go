// Package draw gives random values that depend on what they are for, and not
// on the order in which they are asked for. That is what lets a seed repeat a
// run in which pods arrive in another order.
package draw

import "time"

// Key names one draw. Start from a seed, and narrow it with Of and N.
type Key uint64

// Of narrows k by a name: a node, a pod, a container or a purpose.
func (k Key) Of(name string) Key {
	const fnvPrime = 1099511628211
	h := k.Uint64()
	for i := range len(name) {
		h = (h ^ uint64(name[i])) * fnvPrime
	}
	return Key(h)
}

// N narrows k by a number, such as an attempt.
func (k Key) N(n uint64) Key { return Key(k.Uint64() ^ n) }

// Uint64 returns the draw itself, through the SplitMix64 finaliser.
func (k Key) Uint64() uint64 {
	z := uint64(k) + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Float is uniform in [0, 1).
func (k Key) Float() float64 { return float64(k.Uint64()>>11) / (1 << 53) }

// Below is uniform in [0, n). n must be positive.
func (k Key) Below(n int) int { return int(k.Uint64() % uint64(n)) }

// Between is uniform in [low, high).
func (k Key) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(k.Float()*float64(high-low))
}

// Jitter is uniform in [d, d×(1+factor)), like the kubelet's wait.Jitter.
func (k Key) Jitter(d time.Duration, factor float64) time.Duration {
	return d + time.Duration(k.Float()*factor*float64(d))
}
