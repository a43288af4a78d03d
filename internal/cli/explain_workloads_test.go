package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const soundTemplate = "{metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app}]}}"

func TestExplainFindsTemplatesInCustomResources(t *testing.T) {
	g := NewWithT(t)
	out, err := explained(t, manifestFile(t, `
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: train}
spec:
  replicatedJobs:
  - template: {spec: {template: {spec: {containers: [{name: driver, image: app, ports: [{containerPort: 80}]}]}}}}
  - template: {spec: {template: {metadata: {annotations: {kubeletsim.dev/exit-code: "3"}}, spec: {restartPolicy: Never, containers: [{name: worker, image: app}]}}}}
---
apiVersion: example.com/v1
kind: Site
metadata: {name: web}
spec:
  template: {spec: {concurrency: 4, containers: [{image: app, volumeMounts: [{name: data, mountPath: /data}]}]}}
  podTemplate: {spec: {containers: [{name: partial}]}}
  pattern: {spec: {containers: [{name: "*", image: "*"}]}}
status: {template: `+soundTemplate+`}`))
	g.Expect(err).To(Succeed())
	g.Expect(out).To(MatchRegexp(`(?s)JobSet "train" \(line \d\), spec.replicatedJobs\[0\].template.spec.template\n.*pod is Succeeded.*` +
		`replicatedJobs\[1\].*pod is Failed.*Site "web" \(line \d+\), spec.template\n.*pod is Running and Ready`))
	for _, note := range []string{`unknown field "spec.concurrency"`, `mounts the volume "data"`, "spec.podTemplate is skipped", "spec.pattern: skipped"} {
		g.Expect(out).To(ContainSubstring(note))
	}
	g.Expect(out).NotTo(ContainSubstring("status.template"))
}

func TestExplainRefusesWhatAClusterWould(t *testing.T) {
	const selected = "selector: {matchLabels: {a: b}}, template: " + soundTemplate
	const ending = "template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}"
	for _, test := range []struct{ version, kind, metadata, spec, want string }{
		{"apps/v1", "Deployment", "generateName: a-", selected, ""},
		{"apps/v1", "StatefulSet", "name: a", selected, ""},
		{"apps/v1", "DaemonSet", "name: a", selected, ""},
		{"apps/v1", "ReplicaSet", "name: a", selected, ""},
		{"v1", "ReplicationController", "name: a", "template: " + soundTemplate, ""},
		{"batch/v1", "Job", "name: a", ending, ""},
		{"batch/v1", "CronJob", "name: a", "schedule: '@daily', timeZone: Europe/Paris, jobTemplate: {spec: {" + ending + "}}", ""},
		{"apps/v1", "Deployment", "", selected, "metadata.name: Required"},
		{"v1", "Pod", "", "containers: [{name: app, image: app}]", "metadata.name: Required"},
		{"apps/v1", "Deployment", "name: a", "template: " + soundTemplate, "spec.selector: Required"},
		{"apps/v1", "Deployment", "name: a", "replicas: -1, " + selected, "spec.replicas"},
		{"apps/v1", "StatefulSet", "name: a", "selector: {matchLabels: {a: c}}, template: " + soundTemplate, "does not match template"},
		{"apps/v1", "DaemonSet", "name: a", "selector: {matchLabels: {a: b}}, " + ending, "restartPolicy"},
		{"batch/v1", "Job", "name: a", "template: " + soundTemplate, "restartPolicy"},
		{"batch/v1", "Job", "name: " + strings.Repeat("a", 64), ending, "63"},
		{"batch/v1", "CronJob", "name: a", "schedule: often, jobTemplate: {spec: {" + ending + "}}", "spec.schedule"},
		{"example.com/v1", "Set", "name: A", selected, "metadata.name: Invalid"},
		{"example.com/v1", "Set", "name: a", "template: {spec: {containers: [{name: app, image: app, args: x}]}}", "write a list"},
		{"example.com/v1", "Set", "name: a", "template: {spec: {containers: [{name: App, image: app}]}}", "containers[0].name"},
	} {
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}", test.version, test.kind, test.metadata, test.spec)
		_, err := explained(t, "--for=1s", manifestFile(t, text))
		if test.want == "" {
			NewWithT(t).Expect(err).To(Succeed(), text)
		} else {
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.want)), text)
		}
	}
}
