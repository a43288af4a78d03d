package main_test

import (
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const roleLabel = "node-role.kubernetes.io/worker"

// A kubelet may not give its Node such a label, and a cluster whose kubelets try hangs.
func TestAReservedLabelIsApplied(t *testing.T) {
	t.Parallel()
	for _, profile := range []string{"faithful", "wire"} {
		t.Run(profile, func(t *testing.T) {
			w := newWorld(t, "role-"+profile)
			w.run("--nodes=1", "--profile="+profile, "--node-labels="+roleLabel+"=").Kill()
			w.Expect(w.node(w.name + "-0").Labels).To(HaveKey(roleLabel))
			w.run("--nodes=1", "--profile="+profile, "--node-labels="+roleLabel+"=again")
			w.Expect(w.node(w.name + "-0").Labels).To(HaveKeyWithValue(roleLabel, "again"))
			w.runPod("app", w.name+"-0")
		})
	}
}

func TestALabelThatCannotBeAppliedEndsTheStart(t *testing.T) {
	w := newWorld(t, "norole")
	w.run("--nodes=1").Kill()
	w.apply(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: norole}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes, nodes/status]}]},
  validations: [{expression: "!has(object.metadata.labels) || !('node-role.kubernetes.io/denied' in object.metadata.labels)", message: no such role, reason: Forbidden}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: norole}, spec: {policyName: norole, validationActions: [Deny]}}`)
	w.Eventually(func() error {
		_, err := w.nodes.Create(w.ctx, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "norole", Labels: map[string]string{"node-role.kubernetes.io/denied": ""}}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}).Should(MatchError(ContainSubstring("no such role")))
	for _, group := range []string{"norole", "norole-new"} {
		w.Expect(w.refused("run", "--group="+group, "--nodes=1", "--node-labels=node-role.kubernetes.io/denied=")).
			To(And(ContainSubstring("no such role"), ContainSubstring("Change the labels")))
	}
}
