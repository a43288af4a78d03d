package engine_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
)

func TestANodeStaysKWOKsWhenItsStatusNoLongerShowsIt(t *testing.T) {
	s := newSite(t, 1)
	for name, version := range map[string]string{"of-kwok": "kwok-v0.8.0", "plain": ""} {
		s.CreateNode(&v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"adopt": "sim"}},
			Status:     v1.NodeStatus{NodeInfo: v1.NodeSystemInfo{KubeletVersion: version}},
		})
	}
	s.Run(time.Minute)
	s.Expect(s.Node("of-kwok").Status.NodeInfo.KubeletVersion).NotTo(ContainSubstring("kwok"))
	s.addPod("before", "of-kwok", "restartPolicy: Never")
	s.Run(time.Minute)

	s.restart(func(*engine.Config) {})
	s.addPod("after", "of-kwok", "restartPolicy: Never")
	s.addPod("elsewhere", "plain", "restartPolicy: Never")
	s.Run(time.Minute)
	s.Expect(s.pod("before").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.pod("after").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.pod("elsewhere").Status.Phase).To(Equal(v1.PodSucceeded))
}
