//go:build long

package main_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// It is not parallel: on a busy machine a kubelet's statuses merge, and there are fewer.
func TestWireMatchesARealKubeletsAuditLog(t *testing.T) {
	const workload = "-f=testdata/wire-workload.yaml"
	audit := newAudit(t)
	w := worldIn(t, "sim", testcluster.Start(t, testcluster.Options{Args: audit.args()}))
	began := time.Now()
	w.run("--nodes=1", "--profile=wire", "--taint=false")
	time.Sleep(5 * time.Second)
	w.kubectl("", "apply", workload)
	w.kubectl("", "wait", "--for=condition=complete", "job/batch")
	w.kubectl("", "rollout", "status", "statefulset/db", "deployment/web")
	time.Sleep(3 * time.Second)
	w.kubectl("", "delete", workload)
	w.kubectl("", "wait", "--for=delete", "pods", "--all")
	time.Sleep(2 * time.Second)
	got, periods := audit.count(w, "system:node:sim-0"), time.Since(began).Seconds()/10
	w.Expect(got).To(HaveKeyWithValue("create selfsubjectaccessreviews", 1), "the process checks one node's grants at its start")
	delete(got, "create selfsubjectaccessreviews")
	maps.DeleteFunc(got, func(key string, _ int) bool { return strings.HasPrefix(key, "open ") })

	content, err := os.ReadFile("testdata/wire-requests.yaml")
	w.Expect(err).NotTo(HaveOccurred())
	var recorded map[string][]float64
	w.Expect(yaml.Unmarshal(content, &recorded)).To(Succeed())
	t.Log(got)
	w.Expect(slices.Sorted(maps.Keys(got))).To(Equal(slices.Sorted(maps.Keys(recorded))))
	for request, runs := range recorded {
		if request == "update leases" {
			// These go by the clock, not by the workload.
			w.Expect(got[request]).To(BeNumerically("~", periods-0.5, 0.7))
			continue
		}
		w.Expect(float64(got[request])).To(And(BeNumerically(">=", 0.9*slices.Min(runs)), BeNumerically("<=", 1.1*slices.Max(runs))), request)
	}
}
