package cli

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var update = flag.Bool("update", false, "rewrite testdata/explained.txt")

func explained(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	root := NewRoot("kubeletsim", "")
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append([]string{"explain"}, args...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func manifestFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func TestExplain(t *testing.T) {
	const transcript = "testdata/explained.txt"
	g := NewWithT(t)
	out, err := explained(t, "--config", "testdata/rules.yaml", "--for", "1m", "testdata/workloads.yaml")
	g.Expect(err).To(Succeed())
	if *update {
		g.Expect(os.WriteFile(transcript, []byte(out), 0o644)).To(Succeed())
	}
	g.Expect(os.ReadFile(transcript)).To(BeEquivalentTo(out))
}

func TestExplainGoesOnAfterAPodThatWouldBeRefused(t *testing.T) {
	g := NewWithT(t)
	out, err := explained(t, manifestFile(t, `
{apiVersion: v1, kind: Pod, metadata: {name: bad}, spec: {containers: [{name: app}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: good}, spec: {containers: [{name: app, image: nginx}]}}`))
	g.Expect(err).To(MatchError(SatisfyAll(ContainSubstring(`"bad"`), ContainSubstring("spec.containers[0].image: Required"))))
	g.Expect(out).To(ContainSubstring("pod is Running and Ready"))
}

func TestExplainKeepsUsersTextOutOfTheTerminalsControl(t *testing.T) {
	g := NewWithT(t)
	out, err := explained(t, manifestFile(t, `
apiVersion: v1
kind: Pod
metadata: {name: odd, annotations: {kubeletsim.dev/run-time: "\e[2Jsoon"}}
spec: {containers: [{name: app, image: "a\e[2Jb", command: ["\e[2J"]}]}`))
	g.Expect(err).To(Succeed())
	g.Expect(out).To(SatisfyAll(ContainSubstring("[2J"), Not(ContainSubstring("\x1b"))))
}

func TestExplainNamesBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		"name one manifest": {},
		"missing.yaml":      {"missing.yaml"},
		"has no pod":        {manifestFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")},
		"--for cannot be":   {"--for", "0", "testdata/workloads.yaml"},
		"unknown profile":   {"--profile", "quick", "testdata/workloads.yaml"},
	} {
		NewWithT(t).Expect(explained(t, args...)).Error().To(MatchError(ContainSubstring(want)))
	}
}
