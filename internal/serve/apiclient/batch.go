package apiclient

import (
	"bufio"
	"net"
	"runtime"
	"sync"
	"time"
)

// Beside a busy control plane, a process that wakes for each packet finds its
// caches cold each time, and that costs more than its requests do. So sockets
// gather their writes, and under load are read only on a common beat.

const (
	beat = 20 * time.Millisecond
	// A client is busy for a while after so many requests were in flight. That takes several
	// nodes: one that sends its statuses one after another would lose some to the wait.
	busyRequests, busyFor = 12, 500 * time.Millisecond
	batchSize             = 64 << 10
)

// pace knows whether a client's connections are busy. Its zero value is ready for use.
type pace struct {
	mu        sync.Mutex
	inFlight  int
	busyUntil time.Time
}

func (p *pace) begin(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inFlight++; p.inFlight >= busyRequests {
		p.busyUntil = now.Add(busyFor)
	}
}

func (p *pace) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
}

// pause returns the time until the next beat, or 0 if the client is not busy.
func (p *pace) pause(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.After(p.busyUntil) {
		return 0
	}
	return beat - time.Duration(now.UnixNano())%beat
}

// batched is a socket that makes few system calls. A write that fails closes it, and the next one returns the error.
type batched struct {
	net.Conn
	pace *pace
	in   *bufio.Reader
	// drained is true if the last read took all that had come.
	drained bool

	// sending is held during a write to the socket, and mu for the fields below it.
	sending sync.Mutex
	spare   []byte
	mu      sync.Mutex
	out     []byte
	err     error
}

func newBatched(conn net.Conn, p *pace) *batched {
	return &batched{Conn: conn, pace: p, in: bufio.NewReaderSize(conn, batchSize)}
}

func (b *batched) Read(p []byte) (int, error) {
	if b.in.Buffered() > 0 {
		return b.in.Read(p)
	}
	if pause := b.pace.pause(time.Now()); pause > 0 && b.drained {
		wakeAt(b.Conn, batchSize)
		time.Sleep(pause)
		wakeAt(b.Conn, 1)
	}
	n, err := b.in.Read(p)
	b.drained = n+b.in.Buffered() < batchSize
	return n, err
}

func (b *batched) Write(p []byte) (int, error) {
	b.mu.Lock()
	before, err := len(b.out), b.err
	if err == nil {
		b.out = append(b.out, p...)
	}
	b.mu.Unlock()
	switch {
	case err != nil:
		return 0, err
	case before+len(p) >= batchSize:
		b.flush() // a server that does not read holds up the writer, as ever
	case before == 0:
		go b.flushWhenQuiet()
	}
	return len(p), nil
}

func (b *batched) pending() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.out)
}

// flushWhenQuiet first lets the goroutines that can run add what they have.
func (b *batched) flushWhenQuiet() {
	for seen := 0; seen < b.pending(); runtime.Gosched() {
		seen = b.pending()
	}
	b.flush()
}

func (b *batched) flush() {
	b.sending.Lock()
	defer b.sending.Unlock()
	b.mu.Lock()
	b.out, b.spare = b.spare[:0], b.out
	b.mu.Unlock()
	if len(b.spare) == 0 {
		return
	}
	if _, err := b.Conn.Write(b.spare); err != nil {
		b.mu.Lock()
		b.err = err
		b.mu.Unlock()
		_ = b.Close() // whoever waits for an answer must hear of it
	}
}
