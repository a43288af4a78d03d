// Package shell runs a container's command on the simulated clock: the ash
// language, the common busybox tools, and the programs of the built-in images.
// It does no I/O and starts no goroutine. Compile may be called anywhere; all
// else belongs to the goroutine that owns the Sandbox.
//
// Three ideas shape it.
//
// Processes are continuations. A process holds the function to call next, and
// what it waits for. Every function that takes a continuation k either arranges
// for k to be called or ends the process. Work is metered, so a busy process is
// parked on the simulated clock.
//
// Idle containers are dormant. Compile rehearses the command. If it blocks
// without having looked at its surroundings, Start only notes the time. The
// processes are rebuilt by replay when something needs them, and dropped again
// if that changed nothing.
//
// Ignorance is a value. The output of an unknown program and the content of an
// unknown file are the marker unknownText, which flows through pipes, variables
// and files. A status that depends on it is unsure, and fails neither a probe nor
// the container. Where the way of a script rests on it, or on whether an unknown
// program returns, a lookahead reads the rest of the script and takes the way on
// which the container is healthy: see reading.go and work.go.
package shell
