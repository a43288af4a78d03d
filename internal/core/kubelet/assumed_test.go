package kubelet_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

const tlsVolume = `volumes: [{name: v, secret: {secretName: tls}}], `

// annotate sets annotations of a pod. They are names and values in turn, and an empty value removes one.
func (s *story) annotate(name string, annotations ...string) {
	entries := ""
	for i := 0; i < len(annotations); i += 2 {
		value := "null"
		if annotations[i+1] != "" {
			value = fmt.Sprintf("%q", annotations[i+1])
		}
		entries += fmt.Sprintf(`,"kubeletsim.dev/%s":%s`, annotations[i], value)
	}
	s.Expect(s.PatchPod(s.pod(name), []byte(`{"metadata":{"annotations":{`+entries[1:]+`}}}`))).To(Succeed())
}

func TestAssumedObjectsFailNoScript(t *testing.T) {
	const (
		items     = `items: [{key: crt, path: tls.crt}]`
		checkFile = `set -e; test -s /v/tls.crt; grep -q BEGIN /v/tls.crt; [ -n "$(cat /v/tls.crt)" ]; until [ -f /v/tls.crt ]; do sleep 1; done`
		checkEnv  = `set -eu; [ -n "$KEY" ]; : "${KEY:?}"`
	)
	s := newReader(t, profile.Faithful())
	for name, spec := range map[string]string{
		"volume":    tlsVolume + once(script(checkFile, mountSettings)),
		"items":     `volumes: [{name: v, configMap: {name: tls, ` + items + `}}], ` + once(script(checkFile, mountSettings)),
		"projected": `volumes: [{name: v, projected: {sources: [{secret: {name: tls, ` + items + `}}, {configMap: {name: ca}}]}}], ` + once(script(checkFile, mountSettings)),
		"subpath":   tlsVolume + once(script(checkFile, `volumeMounts: [{name: v, mountPath: /v/tls.crt, subPath: tls.crt}]`)),
		"env":       once(script(checkEnv, `env: [{name: KEY, valueFrom: {secretKeyRef: {name: tls, key: key}}}]`)),
		"envfrom":   once(script(checkEnv, `envFrom: [{configMapRef: {name: tls}}]`)),
	} {
		s.start(name, spec, "assume-objects", "true")
		s.start(name+"-waits", spec)
		s.Run(time.Minute)
		s.Expect(s.pod(name).Status.Phase).To(Equal(v1.PodSucceeded), "%s: %v", name, s.pod(name).Status.ContainerStatuses)
		s.Expect(s.pod(name+"-waits").Status.Phase).To(Equal(v1.PodPending), name)
	}
}

func TestAPlaceholdersKeysAreAssumed(t *testing.T) {
	const key = `{secretKeyRef: {name: tls, key: %s, optional: %t}}`
	s := newReader(t, profile.Faithful())
	s.set(podspec.Secret, "tls", "user", "real")
	for name, spec := range map[string]string{
		"items": `volumes: [{name: v, secret: {secretName: tls, items: [{key: crt, path: crt}, {key: user, path: user}]}}], ` +
			once(script(`set -e; grep -q BEGIN /v/crt; cat /v/user`, mountSettings)),
		"env": once(script(`set -e; [ -n "$KEY" ]; printf %s "$USER$SPARE"`, fmt.Sprintf(
			`env: [{name: KEY, valueFrom: `+key+`}, {name: USER, valueFrom: `+key+`}, {name: SPARE, valueFrom: `+key+`}]`, "key", false, "user", false, "spare", true))),
	} {
		s.start(name, spec)
		s.Run(10 * time.Minute)
		s.Expect(s.pod(name).Status.Phase).To(Equal(v1.PodPending), name)
		s.annotate(name, "assume-objects", "tls")
		s.Run(20 * time.Second)
		s.Expect(s.pod(name).Status.Phase).To(Equal(v1.PodSucceeded), name)
		s.Expect(s.output(name)).To(Equal("real"), name)
	}
}

func TestWhichObjectsAreAssumed(t *testing.T) {
	s := newReader(t, profile.Faithful())
	spec := tlsVolume + `containers: [{name: app, image: app, ` + mountSettings + `}]`
	for i, c := range []struct {
		value string
		runs  bool
	}{{"tls", true}, {"ca, secret/t*", true}, {"secret/*", true}, {"configmap/tls", false}, {"tl", false}, {"false", false}, {"pod/tls", false}} {
		name := fmt.Sprint("pod-", i)
		s.start(name, spec, "assume-objects", c.value)
		s.Expect(s.ready(name)).To(Equal(c.runs), c.value)
	}
	s.Expect(s.events).To(ContainElement(ContainSubstring(`"pod/tls" names no object`)))

	s.start("claim", `volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], containers: [{name: app, image: app, `+mountSettings+`}]`, "assume-objects", "true")
	s.Expect(s.ready("claim")).To(BeFalse(), "a claim is not among them")
}

func TestAWaitingPodIsFreedAndTheRealObjectIsUsed(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.start("app", tlsVolume+once(script(`ls /v >/dev/null; sleep 600; cat /v/tls.crt`, mountSettings)))
	s.Run(10 * time.Minute)
	s.annotate("app", "assume-objects", "tls")
	s.Expect(s.takes(func() bool { return s.ready("app") })).To(BeNumerically("<", 15*time.Second), "it does not sit out the mount's back-off")
	s.StartProcess()
	s.Run(time.Minute)
	s.set(podspec.Secret, "tls", "tls.crt", "real")
	s.Expect(s.output("app")).To(Equal("real"))
}
