package apiclient

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// These tests run on the simulated clock of synctest, so their times are exact.

// muteServer takes each connection, and never answers.
func muteServer() Config {
	return Config{REST: &rest.Config{Host: "http://127.0.0.1:1", Dial: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, theirs) }()
		return ours, nil
	}}}
}

func TestAMuteServerEndsTheStartInTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		began := time.Now()
		err := newGroup(t, muteServer()).client.Preflight(t.Context(), rbac.Needs{}.Required())
		g.Expect(err).To(MatchError(ContainSubstring("cannot reach the API server")))
		g.Expect(time.Since(began)).To(Equal(10 * time.Second))
	})
}

func TestAHeartbeatThatTimesOutEndsTheOtherSilentConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		group := newGroup(t, muteServer())
		listed := make(chan error, 1)
		go func() {
			_, err := group.client.Watching().CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
			listed <- err
		}()
		time.Sleep(time.Minute)
		g.Expect(listed).To(BeEmpty())

		began := time.Now()
		g.Expect(group.Do(t.Context(), "sim-0", &request.RenewLease{Node: "sim-0", Version: 1}).Outcome).To(Equal(request.Unavailable))
		g.Expect(time.Since(began)).To(Equal(10 * time.Second))
		synctest.Wait()
		g.Expect(listed).To(Receive(HaveOccurred()))
	})
}
