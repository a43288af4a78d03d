package shell

// outlook is what the rest of a script comes to, by its text alone.
type outlook struct {
	end ending
	// works is set if an unknown program, or something that may be one, runs on the way.
	works bool
	// waits is set if the way holds a long sleep, a known server or, in the background, the making of a file.
	// Such a file is most likely the sign of readiness that a probe waits for.
	waits bool
	// exits is set if an exit command cuts the way short.
	exits bool
}

type ending uint8

const (
	succeeds ending = iota
	fails
	// stays is a command that never ends, such as sleep infinity.
	stays
	// loops is another round of a loop that the process is in, and spins that of one with no sleep in it.
	loops
	spins
)

// health orders outlooks, from the worst to the best.
type health uint8

const (
	failing health = iota
	// ended is a success where the container was meant to keep running.
	ended
	// stuck keeps the container running, but may keep it from its purpose.
	stuck
	idling
	thriving
)

// health says how good the outlook is for a container that is meant to keep running, or else for one that is meant to end.
func (o outlook) health(serving bool) health {
	switch {
	case !serving && o.end == succeeds:
		return thriving
	case !serving && o.end == fails:
		return failing
	case !serving, o.end == loops, o.end == spins:
		return stuck
	case o.end == stays:
		return idling
	case o.works && o.end == succeeds:
		return thriving
	case o.works:
		// The program before the failure is either the server or a cry for help.
		return stuck
	case o.end == fails:
		return failing
	case o.waits:
		return idling
	}
	return ended
}

// needsToRun reports whether the script has something to do after an unknown program, which therefore has to return.
func (o outlook) needsToRun(serving bool) bool {
	switch {
	case o.works, o.end == stays:
		return true
	case !serving:
		return false
	}
	return o.end == loops || o.waits && o.end != fails
}
