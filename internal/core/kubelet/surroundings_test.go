package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount"

// reader is a story about what containers see. It counts look-ups by kind.
type reader struct {
	*story
	reads map[podspec.RefKind]int
	fate  simcluster.Fate
}

func newReader(t *testing.T, p profile.Profile) *reader {
	s := &reader{story: newStory(t, p), reads: map[podspec.RefKind]int{}}
	count := s.Request
	s.Request = func(r request.Request) simcluster.Fate {
		count(r)
		if l, ok := r.(*request.LookUp); ok {
			s.reads[l.Pod.Template.Refs[l.Ref].Kind]++
			return s.fate
		}
		return simcluster.Answered
	}
	return s
}

// script returns a container whose output becomes its termination message.
func script(text, more string) string {
	return fmt.Sprintf("{name: app, image: busybox, command: [sh, -c, %q], %s}", "{ "+text+"; } >/dev/termination-log 2>&1", more)
}

func once(containers ...string) string {
	return "restartPolicy: Never, containers: [" + strings.Join(containers, ", ") + "]"
}

// output waits for a pod's first container to end, and returns its termination message.
func (s *reader) output(name string) string {
	var exit *v1.ContainerStateTerminated
	s.Expect(s.RunUntil(3*time.Hour, func() bool {
		if statuses := s.pod(name).Status.ContainerStatuses; len(statuses) > 0 {
			exit = statuses[0].State.Terminated
		}
		return exit != nil
	})).To(BeTrue(), "pod %s ends", name)
	return exit.Message
}

func (s *reader) set(kind podspec.RefKind, name, key, value string) {
	s.SetObject(kind, v1.NamespaceDefault, name, &podspec.Object{Data: map[string][]byte{key: []byte(value)}})
}

func (s *reader) setToken(token string) {
	s.SetObject(podspec.Token, v1.NamespaceDefault, "default", &podspec.Object{
		Data: map[string][]byte{podspec.TokenKey: []byte(token)}, Renewal: &podspec.Renewal{After: 48 * time.Minute},
	})
}

// setServices makes each now, or as much later as its value says.
func (s *reader) setServices(names map[string]time.Duration) {
	var services []*v1.Service
	for name, later := range names {
		services = append(services, &v1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(s.Now().Add(later).Std())},
			Spec:       v1.ServiceSpec{ClusterIP: "10.0.0.7", Ports: []v1.ServicePort{{Port: 5432}}},
		})
	}
	s.SetObject(podspec.Services, v1.NamespaceDefault, podspec.APIService, podspec.ServicesObject(services))
}

const (
	settings      = `volumes: [{name: v, configMap: {name: settings, optional: true}}], `
	mountSettings = `volumeMounts: [{name: v, mountPath: /v}]`
)

func TestWhatNobodyReadsIsNotFetched(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.set(podspec.ConfigMap, "settings", "a", "1")
	s.start("p", settings+once(script(`touch /tmp/up; echo $HOME $PORT; cat /etc/hosts `+account+`/namespace; test -f `+account+`/token; sleep 9999`,
		mountSettings+`, readinessProbe: {exec: {command: [cat, /tmp/up]}}`)))
	s.Run(time.Hour)
	s.Expect(s.ready("p")).To(BeTrue())
	s.Expect(s.reads).To(Equal(map[podspec.RefKind]int{podspec.ConfigMap: 2}), "only the mount reads the settings and the root CA")
}

func TestEveryReaderWaitsForTheToken(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.setToken("real\n")
	for i, text := range []string{
		"cat $T", "read t <$T; echo $t", "cp $T /tmp/t; cat /tmp/t", "cp -r " + account + " /tmp/d; cat /tmp/d/token", "ln -s $T /tmp/l; head /tmp/l",
		"dd if=$T 2>/dev/null", `echo "$(cat $T)"`, "cat $T >/dev/null & cat $T; wait",
	} {
		name := fmt.Sprint("p", i)
		s.start(name, once(script(text, "env: [{name: T, value: "+account+"/token}]")))
		s.Expect(s.output(name)).To(Equal("real\n"), text)
		s.Expect(s.reads[podspec.Token]).To(Equal(i+1), text)
	}
}

func TestTokenIsThePodsOwnAndIsRenewedWhenRead(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.setToken("first ")
	s.start("p", once(script(strings.Repeat("cat "+account+"/token; sleep 1800; ", 3)+"true", "")))
	s.setToken("second ")
	s.start("q", once(script("cat "+account+"/token", "")))
	s.Expect(s.output("q")).To(Equal("second "))
	s.Expect(s.output("p")).To(Equal("first first second "))
	s.Expect(s.reads[podspec.Token]).To(Equal(3))
}

func TestReaderGoesOnWithoutAnAnswer(t *testing.T) {
	const text = "sleep 10; cat " + account + "/token; echo \" $KUBERNETES_SERVICE_HOST\""
	for name, trouble := range map[string]func(*reader){
		"lost":      func(s *reader) { s.fate = simcluster.Lost },
		"partition": func(s *reader) { s.inflict(fault.Partition) },
		"stopped":   func(s *reader) { s.inflict(fault.Stop) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newReader(t, profile.Faithful())
			s.setToken("real")
			s.start("p", once(script(text, "")))
			trouble(s)
			s.Run(20 * time.Second)
			s.inflict()
			s.Expect(s.output("p")).To(Equal("simulated-token 10.96.0.1\n"))
		})
	}
	t.Run("lean", func(t *testing.T) {
		s := newReader(t, profile.Lean())
		s.start("p", once(script(text, "")))
		s.Expect(s.output("p")).To(Equal("simulated-token 10.96.0.1\n"))
		s.Expect(s.reads).To(BeEmpty())
	})
}

func TestSlowAnswerFailsNoProbe(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.setToken("real")
	s.start("p", `containers: [{name: app, image: busybox, command: [sleep, "9999"], livenessProbe: {
		initialDelaySeconds: 10, failureThreshold: 1, exec: {command: [grep, real, `+account+`/token]}}}]`)
	s.Latency = func() time.Duration { return 2 * time.Second }
	s.Run(5 * time.Minute)
	s.Expect(s.reads[podspec.Token]).To(Equal(1))
	s.Expect(s.events).NotTo(ContainElement(HavePrefix("p Unhealthy")))
}

func TestRestartOfTheSimulatorDelaysNoScript(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.setToken("real")
	s.set(podspec.ConfigMap, podspec.RootCA, "ca.crt", "authority ")
	s.start("p", once(script("env >/dev/null; cat "+account+"/token >/dev/null; sleep 600; cat "+account+"/ca.crt "+account+"/token", "")))
	s.Run(5 * time.Minute)
	s.StartProcess()
	s.Expect(s.output("p")).To(Equal("authority real"))
	exit := s.pod("p").Status.ContainerStatuses[0].State.Terminated
	s.Expect(exit.FinishedAt.Sub(exit.StartedAt.Time)).To(BeNumerically("~", 10*time.Minute, time.Second))
}

func TestServiceVariables(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.setServices(map[string]time.Duration{"my-db": 0, "late": time.Hour})
	for i, c := range []struct{ text, more, want string }{
		{text: `i=0; echo $((i+=1)) $MY_DB_SERVICE_HOST $((MY_DB_SERVICE_PORT+1)) ${LATE_SERVICE_HOST-unset}`, want: "1 10.0.0.7 5433 unset\n"},
		{text: `env | grep -c MY_DB_`, want: "7\n"},
		{text: `export | grep MY_DB_PORT=`, want: "export MY_DB_PORT='tcp://10.0.0.7:5432'\n"},
		{text: `printenv MY_DB_PORT_5432_TCP_ADDR`, want: "10.0.0.7\n"},
		{text: `env -i env; echo $MY_DB_PORT; env | grep DB_PORT=`, more: `env: [{name: MY_DB_PORT, value: own}]`, want: "own\nMY_DB_PORT=own\n"},
		{text: `echo '$(MY_DB_SERVICE_HOST) $(NONE_SERVICE_HOST)'`, want: "10.0.0.7 $(NONE_SERVICE_HOST)\n"},
		{text: `echo $URL`, more: `env: [{name: URL, value: "db:$(MY_DB_SERVICE_PORT)"}]`, want: "db:5432\n"},
	} {
		name := fmt.Sprint("p", i)
		s.start(name, once(script(c.text, c.more)))
		s.Expect(s.output(name)).To(Equal(c.want), c.text)
		s.Expect(s.reads[podspec.Services]).To(Equal(i+1), c.text)
	}
}

func TestVolumeFollowsUpdatesOnceItIsRead(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.start("p", settings+once(script(`for i in 1 2 3 4; do cat /v/a 2>/dev/null || echo -n '- '; sleep 200; done`, mountSettings)))
	for _, value := range []string{"1 ", "2 "} {
		s.set(podspec.ConfigMap, "settings", "a", value)
		s.Run(200 * time.Second)
	}
	s.SetObject(podspec.ConfigMap, v1.NamespaceDefault, "settings", nil)
	s.Expect(s.output("p")).To(Equal("- 1 2 - "))
}

func TestFirstLookIsNotStale(t *testing.T) {
	s := newReader(t, profile.Faithful())
	for i, text := range []string{
		"cat /v/new", "ls /v", "test -f /v/new && echo new", "find /v -type f | cut -c4-",
		"basename /v/*", "cd /v; echo ne[w]", "[[ -f /v/new ]] && echo new", "cd /v; [ -f new ] && echo new", "stat -c %n /v/new | cut -c4-",
		"cat /v/..data/new", "cp -r /v/..data/. /tmp/d; ls /tmp/d",
	} {
		name := fmt.Sprint("p", i)
		s.set(podspec.ConfigMap, "settings", "old", "old\n")
		s.start(name, settings+once(script("sleep 600; "+text, mountSettings)))
		s.set(podspec.ConfigMap, "settings", "new", "new\n")
		s.Expect(s.output(name)).To(Equal("new\n"), text)
	}
}

func TestFirstRunOfAScriptIsNotStale(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.set(podspec.ConfigMap, "settings", "run", "echo old")
	s.start("p", `volumes: [{name: v, configMap: {name: settings, defaultMode: 0755}}], `+once(script("sleep 600; /v/run", mountSettings)))
	s.set(podspec.ConfigMap, "settings", "run", "echo new")
	s.Expect(s.output("p")).To(Equal("new\n"))
}

func TestUpdatesReachNeitherVariablesNorSubPaths(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.set(podspec.ConfigMap, "settings", "a", "old ")
	const label = `{fieldPath: "metadata.labels['l']"}`
	// The first container does not look around until the second has brought the update.
	s.start("p", `volumes: [{name: v, configMap: {name: settings}}, {name: d, downwardAPI: {items: [{path: l, fieldRef: `+label+`}]}}], `+once(
		`{name: app, image: busybox, command: [sh, -c, 'sleep 600; echo $(cat /v/a /a /d/l) $a "[$L]" >/dev/termination-log'],
			envFrom: [{configMapRef: {name: settings}}], env: [{name: L, valueFrom: {fieldRef: `+label+`}}],
			volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /a, subPath: a}, {name: d, mountPath: /d}]}`,
		`{name: other, image: busybox, command: [sh, -c, "cat /v/a; sleep 900"], `+mountSettings+`}`))
	s.set(podspec.ConfigMap, "settings", "a", "new ")
	s.Run(3 * time.Minute)
	s.Expect(s.PatchPod(s.pod("p"), []byte(`{"metadata":{"labels":{"l":"set"}}}`))).To(Succeed())
	s.Expect(s.output("p")).To(Equal("new old set old []\n"))
}

func TestModesAndOwners(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.set(podspec.Secret, "key", "a", "secret\n")
	const secret = `secret: {secretName: key, defaultMode: 0400}`
	for i, c := range []struct{ context, volume, text, want string }{
		{``, secret, `stat -c '%a %u:%g' /v/a; touch /v/b`, "400 0:0\ntouch: /v/b: Read-only file system\n"},
		{`runAsUser: 5`, secret, `cat /v/a`, "cat: can't open '/v/a': Permission denied\n"},
		{`runAsUser: 5, fsGroup: 7`, secret, `stat -c '%a %u:%g' /v/a; cat /v/a`, "440 0:7\nsecret\n"},
		{``, `secret: {secretName: key, items: [{key: a, path: d/b, mode: 0600}]}`, `stat -c %a /v/d /v/d/b`, "755\n600\n"},
		{`runAsUser: 5, runAsGroup: 6`, `emptyDir: {}`, `touch /v/f; stat -c '%a %u:%g' /v /v/f`, "777 0:0\n644 5:6\n"},
		{`runAsUser: 5, fsGroup: 7`, `emptyDir: {}`, `touch /v/f; stat -c '%a %u:%g' /v /v/f`, "2777 0:7\n644 5:7\n"},
		{`fsGroup: 7`, `emptyDir: {}`, `stat -c '%a %u:%g' ` + account + `/token`, "640 0:7\n"},
	} {
		name := fmt.Sprint("p", i)
		s.start(name, `securityContext: {`+c.context+`}, volumes: [{name: v, `+c.volume+`}], `+once(script(c.text, mountSettings)))
		s.Expect(s.output(name)).To(Equal(c.want), c.text)
	}
}

func TestSubPathExpr(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.start("p", `securityContext: {fsGroup: 7}, volumes: [{name: v, emptyDir: {}}], `+once(
		script(`sleep 600; stat -c '%A %g' /v/logs/app`, mountSettings),
		`{name: idle, image: busybox, command: [sleep, "9999"], volumeMounts: [{name: v, mountPath: /logs, subPathExpr: $(DIR)/app}],
			env: [{name: DIR, valueFrom: {fieldRef: {fieldPath: "metadata.labels['dir']"}}}]}`))
	s.Expect(s.pod("p").Status.ContainerStatuses[1].State.Waiting).To(Equal(
		&v1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: "missing value for DIR"}))
	s.Expect(s.PatchPod(s.pod("p"), []byte(`{"metadata":{"labels":{"dir":"logs"}}}`))).To(Succeed())
	s.Expect(s.output("p")).To(Equal("drwxrwsrwx 7\n"))
}

func TestHostPathsAreOneDisk(t *testing.T) {
	s := newReader(t, profile.Faithful())
	for i, c := range []struct{ source, text, want string }{
		{`path: /data/jobs/a, type: DirectoryOrCreate`, `n=1; test -e /v/done-$n || echo first; echo a >/v/done-$n`, "first\n"},
		{`path: /data/jobs/a, type: Directory`, `n=1; cat /v/done-$n`, "a\n"},
		{`path: /data/jobs, type: DirectoryOrCreate`, `cat /v/a/done-1; mkdir /v/b; echo b >/v/b/f; ls /v`, "a\na\nb\n"},
		{`path: /data/jobs/b/f, type: File`, `cat /v`, "b\n"},
		{`path: /tmp/lock, type: FileOrCreate`, `test -f /v && wc -c </v`, "0\n"},
		{`path: /etc/hosts`, `grep -c ` + node + ` /v`, "1\n"},
		{`path: /etc/cni, type: DirectoryOrCreate`, `test -e /v/net.d && echo assumed`, "assumed\n"},
		{`path: /`, `cat /v/data/jobs/b/f /v/etc/hostname`, "b\n" + node + "\n"},
	} {
		name := fmt.Sprint("p", i)
		s.start(name, `volumes: [{name: v, hostPath: {`+c.source+`}}], `+once(script(c.text, mountSettings)))
		s.Expect(s.output(name)).To(Equal(c.want), c.source)
	}
}

func TestNodeForgetsTheOldestHostPaths(t *testing.T) {
	s := newReader(t, profile.Lean())
	run := func(dir int, text string) string {
		s.start("p", fmt.Sprintf(`volumes: [{name: v, hostPath: {path: /tmp/%d}}], `, dir)+once(script(text, mountSettings)))
		defer func() { s.DeletePod(s.pod("p"), nil) }()
		return s.output("p")
	}
	for dir := range 300 {
		run(dir, "touch /v/f")
	}
	s.Expect(run(299, "ls /v")).To(Equal("f\n"))
	s.Expect(run(0, "ls /v")).To(BeEmpty())
}

func TestProbeSeesWhatAnotherPodWritesToTheNode(t *testing.T) {
	const disk = `volumes: [{name: v, hostPath: {path: /tmp/shared}}], `
	s := newReader(t, profile.Faithful())
	s.start("writer", disk+once(script("touch /v/up; sleep 60; rm /v/up", mountSettings)))
	s.start("p", disk+once(script("sleep 9999", mountSettings+`, readinessProbe: {exec: {command: [cat, /v/up]}}`)))
	s.Expect(s.ready("p")).To(BeTrue())
	s.Run(2 * time.Minute)
	s.Expect(s.ready("p")).To(BeFalse())
}

func TestPodWaitsForItsTrustBundleAndCertificate(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.SetObject(podspec.Certificate, v1.NamespaceDefault, "example.com/signer", &podspec.Object{Problem: "credential bundle is not issued yet"})
	s.start("p", `securityContext: {runAsUser: 5}, volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: roots, path: ca}},
		{podCertificate: {signerName: example.com/signer, keyType: ED25519, credentialBundlePath: both}}]}}], `+
		once(script(`cat /v/ca /v/both; stat -c '%a %u' /v/both`, mountSettings)))
	s.Expect(s.events).To(ContainElement(HaveSuffix(`clustertrustbundle.certificates.k8s.io "roots" not found`)))
	s.set(podspec.TrustBundle, "roots", podspec.CertificatesKey, "roots ")
	s.Run(time.Minute)
	s.Expect(s.events).To(ContainElement(HaveSuffix("credential bundle is not issued yet")))
	s.Expect(s.pod("p").Status.Phase).To(Equal(v1.PodPending))
	s.SetObject(podspec.Certificate, v1.NamespaceDefault, "example.com/signer", &podspec.Object{
		Data: map[string][]byte{podspec.PrivateKey: []byte("key "), podspec.CertificatesKey: []byte("chain ")},
	})
	s.Expect(s.output("p")).To(Equal("roots key chain 600 5\n"))
}
