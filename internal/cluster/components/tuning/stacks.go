package tuning

// ballastFrame is small enough for the compiler to keep it on the stack.
const ballastFrame = 64 << 10

// startWithLargeStacks parks a goroutine whose stack has that many bytes.
//
// Go starts a goroutine with a stack of the average size that the last
// collection found. In a server most goroutines are idle and shallow, while each
// request starts several that go deep, and have their stacks copied three times
// on the way. The ballast raises the average. With many more goroutines, where
// large stacks would be costly, it hardly counts.
func startWithLargeStacks(bytes int64) {
	// A stack's size is rounded up to a power of two, so this stays a little short.
	go holdBallast(bytes/ballastFrame - 2)
}

// holdBallast never returns. It reads its frame only so that the compiler keeps that.
func holdBallast(frames int64) byte {
	var frame [ballastFrame]byte
	if frames <= 1 {
		select {}
	}
	frame[frames%ballastFrame] = holdBallast(frames - 1)
	return frame[frames/2%ballastFrame]
}
