package apiclient

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

func socketPair(t *testing.T) (near, far net.Conn) {
	g := NewWithT(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).To(Succeed())
	defer func() { _ = listener.Close() }()
	near, err = net.Dial("tcp", listener.Addr().String())
	g.Expect(err).To(Succeed())
	far, err = listener.Accept()
	g.Expect(err).To(Succeed())
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	g.Expect(near.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	return near, far
}

// The last message is a single byte, which no later one pushes out or wakes the reader for.
func TestBatchedCarriesWhatAPlainSocketDoes(t *testing.T) {
	for name, p := range map[string]*pace{"idle": {}, "busy": {busyUntil: time.Now().Add(time.Hour)}} {
		t.Run(name, func(t *testing.T) {
			g, source := NewWithT(t), rand.NewChaCha8([32]byte{})
			near, far := socketPair(t)
			go func() { _, _ = io.Copy(far, far) }()
			conn, random := newBatched(near, p), rand.New(source)
			for _, size := range []int{1, 100, batchSize - 1, batchSize, 20 * batchSize, 1} {
				sent, got := make([]byte, size), make([]byte, size)
				_, _ = source.Read(sent)
				written := make(chan error)
				go func() {
					var err error
					for rest := sent; len(rest) > 0 && err == nil; {
						n := min(len(rest), 1+random.IntN(1<<random.IntN(18)))
						_, err = conn.Write(rest[:n])
						rest = rest[n:]
					}
					written <- err
				}()
				g.Expect(io.ReadFull(conn, got)).To(Equal(size))
				g.Expect(<-written).To(Succeed())
				g.Expect(bytes.Equal(got, sent)).To(BeTrue(), "%d bytes", size)
			}
		})
	}
}

func TestAFailedWriteEndsTheSocket(t *testing.T) {
	g := NewWithT(t)
	near, _ := socketPair(t)
	g.Expect(near.SetWriteDeadline(time.Unix(1, 0))).To(Succeed())
	conn := newBatched(near, &pace{})
	g.Expect(conn.Write([]byte("lost"))).To(Equal(4))
	g.Expect(conn.Read(make([]byte, 1))).Error().To(MatchError(net.ErrClosed))
	g.Expect(conn.Write([]byte("next"))).Error().To(MatchError(ContainSubstring("timeout")))
}

func TestOnlyABusyClientWaitsForTheBeat(t *testing.T) {
	g, now := NewWithT(t), time.Unix(1000, 0)
	var p pace
	for range 100 {
		for range request.Lanes {
			p.begin(now)
		}
		g.Expect(p.pause(now)).To(BeZero(), "with all that one node can have in flight")
		for range request.Lanes {
			p.end()
		}
	}
	for range busyRequests {
		p.begin(now)
	}
	g.Expect(p.pause(now.Add(time.Millisecond))).To(Equal(beat - time.Millisecond))
	g.Expect(p.pause(now.Add(2 * busyFor))).To(BeZero())
}
