package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

const dataClaim = `persistentVolumeClaim: {claimName: data}`

// withVolumeAtV returns the spec of a pod whose one container has a volume at /v, and those further fields.
func withVolumeAtV(source, fields string) string {
	return fmt.Sprintf(`volumes: [{name: v, %s}], containers: [{name: app, volumeMounts: [{name: v, mountPath: /v}], %s}]`, source, fields)
}

func pausingOn(source string) string {
	return withVolumeAtV(source, "image: registry.k8s.io/pause:3.10.2")
}

func scriptOn(source, script string) string {
	return "restartPolicy: Never, " + withVolumeAtV(source, fmt.Sprintf("image: busybox, command: [sh, -c, %q]", script))
}

func (s *story) setDisk(claim string, disk podspec.Disk) {
	disk.Name = "pv"
	s.SetObject(podspec.VolumeClaim, v1.NamespaceDefault, claim, &podspec.Object{Disk: &disk})
}

func TestVolumesThatAKubeletRefuses(t *testing.T) {
	s := newStory(t, profile.Faithful())
	elsewhere := &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchExpressions: []v1.NodeSelectorRequirement{{Key: v1.LabelTopologyZone, Operator: v1.NodeSelectorOpExists}},
	}}}}
	s.setDisk("block", podspec.Disk{Mode: v1.PersistentVolumeBlock})
	s.setDisk("files", podspec.Disk{Mode: v1.PersistentVolumeFilesystem})
	s.setDisk("far", podspec.Disk{NodeAffinity: elsewhere})
	s.setDisk("ceph", podspec.Disk{Unsupported: true})
	s.setDisk("options", podspec.Disk{MountOptions: true, HostPath: &v1.HostPathVolumeSource{Path: "/data"}})
	s.setDisk("stranger-v", podspec.Disk{Controller: "another pod"})
	s.SetObject(podspec.InlineVolume, v1.NamespaceDefault, "v", &podspec.Object{Disk: &podspec.Disk{Name: "v", Refusal: "only Persistent"}})
	s.SetObject(podspec.Secret, v1.NamespaceDefault, "large", &podspec.Object{Data: map[string][]byte{"key": make([]byte, 100<<10)}})
	claim := func(name string) string { return "persistentVolumeClaim: {claimName: " + name + "}" }

	for _, c := range []struct{ name, spec, want string }{
		{"block", pausingOn(claim("block")), "volume v has volumeMode Block, but is specified in volumeMounts"},
		{"device", `volumes: [{name: v, ` + claim("files") + `}], containers: [{name: app, image: a, volumeDevices: [{name: v, devicePath: /v}]}]`,
			"volume v has volumeMode Filesystem, but is specified in volumeDevices"},
		{"far", pausingOn(claim("far")), `MountVolume.NodeAffinity check failed for volume "pv" : no matching NodeSelectorTerms`},
		{"ceph", pausingOn(claim("ceph")), `for volume "pv" err=no volume plugin matched`},
		{"gluster", pausingOn(`glusterfs: {endpoints: e, path: p}`), `for volume "v" err=no volume plugin matched`},
		{"options", pausingOn(claim("options")), "mount options are not supported"},
		{"stranger", pausingOn(`ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}`), "(pod is not owner)"},
		{"inline", pausingOn(`csi: {driver: example.com}`), `MountVolume.SetUp failed for volume "v" : only Persistent`},
		{"git", pausingOn(`gitRepo: {repository: /nowhere}`), "git-repo volume plugin has been disabled"},
		{"medium", pausingOn(`emptyDir: {medium: memory}`), `unknown storage medium "memory"`},
		{"huge", pausingOn(`emptyDir: {medium: HugePages-2Mi}`), "there is no resource request for huge pages"},
		{"long", pausingOn(`secret: {secretName: large, items: [{key: key, path: ` + strings.Repeat("x", 256) + `}]}`), "less than or equal to 255 characters"},
		{"tight", withVolumeAtV(`secret: {secretName: large}`, "image: a, resources: {limits: {memory: 64Ki}}"), "no space left on device"},
		{"missing", pausingOn(`hostPath: {path: /tmp/none, type: Socket}`), `/tmp/none is not a socket file, unable to determine its type`},
		{"orphan", pausingOn(`hostPath: {path: /tmp/none/file, type: FileOrCreate}`), "open /tmp/none/file: no such file or directory"},
		{"etc", pausingOn(`hostPath: {path: /etc, type: File}`), "/etc is not a file, it's a Directory"},
	} {
		s.start(c.name, c.spec)
		s.Expect(s.events).To(ContainElement(And(HavePrefix(c.name+" FailedMount: "), ContainSubstring(c.want))))
		s.Expect(s.pod(c.name).Status.Phase).To(Equal(v1.PodPending), c.name)
	}
}

func TestAHostPathIsThereIfAnyPodMayHaveMadeIt(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("unknown", pausingOn(`hostPath: {path: /run/containerd/containerd.sock, type: Socket}`))
	s.start("waits", pausingOn(`hostPath: {path: /tmp/a, type: Directory}`))
	s.Expect([]bool{s.ready("unknown"), s.ready("waits")}).To(Equal([]bool{true, false}))

	s.start("maker", pausingOn(`hostPath: {path: /tmp/a/b, type: DirectoryOrCreate}`))
	s.start("inside", pausingOn(`hostPath: {path: /tmp/a/b/socket, type: Socket}`))
	s.start("beside", pausingOn(`hostPath: {path: /tmp/other, type: Directory}`))
	s.Run(time.Minute)
	s.Expect([]bool{s.ready("waits"), s.ready("inside"), s.ready("beside")}).To(Equal([]bool{true, true, false}))
}

func TestOnlyOnePodHasAReadWriteOncePodVolume(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.setDisk("data", podspec.Disk{SinglePod: true})
	s.start("first", pausingOn(dataClaim))
	s.start("second", pausingOn(dataClaim))
	s.Expect([]bool{s.ready("first"), s.ready("second")}).To(Equal([]bool{true, false}))
	s.DeletePod(s.pod("first"), nil)
	s.Run(time.Minute)
	s.Expect(s.ready("second")).To(BeTrue())
}

func TestAnEmptyDirInMemoryFillsUp(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", scriptOn(`emptyDir: {medium: Memory, sizeLimit: 1Mi}`,
		"exec 2>/dev/null; dd if=/dev/zero of=/v/a bs=1M count=2; echo $? $(wc -c </v/a); echo x >/v/b; echo $?; rm /v/a; echo x >/v/b; echo $?"))
	s.Expect(s.logs("p", "app", false)).To(Equal("1 1048576\n1\n0\n"))
}

func TestAClaimKeepsWhatScriptsWrite(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.setDisk("data", podspec.Disk{Content: &podspec.Content{}})
	s.start("waiter", withVolumeAtV(dataClaim, "image: busybox, command: [sleep, '9999'], readinessProbe: {periodSeconds: 1, exec: {command: [test, -f, /v/go]}}"))
	s.Run(10 * time.Second)
	s.Expect(s.ready("waiter")).To(BeFalse(), "it starts empty")

	s.start("writer", scriptOn(dataClaim, "umask 077; echo hello >/v/go"))
	s.Run(3 * time.Second)
	s.Expect(s.ready("waiter")).To(BeTrue())
	s.DeletePod(s.pod("writer"), nil)
	s.inflict(fault.Reboot)
	s.Run(time.Minute)
	const look = "cat /v/go; test -f /v/other && echo maybe; true"
	s.start("reader", "securityContext: {runAsUser: 5, fsGroup: 7}, "+scriptOn(dataClaim, look))
	s.Expect(s.logs("reader", "app", false)).To(Equal("hello\n"))

	// Nobody knows what a real database would have left there.
	s.start("database", withVolumeAtV(dataClaim, "image: example.com/db"))
	s.start("later", scriptOn(dataClaim, look))
	s.Expect(s.logs("later", "app", false)).To(Equal("hello\nmaybe\n"))
}

func TestAClaimOnAHostPathHasTheNodesFiles(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.setDisk("data", podspec.Disk{HostPath: &v1.HostPathVolumeSource{Path: "/tmp/data", Type: new(v1.HostPathDirectoryOrCreate)}})
	s.start("writer", scriptOn(dataClaim, "echo one >>/v/log; wc -l </v/log"))
	s.Expect(s.logs("writer", "app", false)).To(Equal("1\n"))
	s.start("reader", scriptOn(`hostPath: {path: /tmp/data}`, "cat /v/log"))
	s.Expect(s.logs("reader", "app", false)).To(Equal("one\n"))
}

func TestClaimsKeepToTheBudget(t *testing.T) {
	s := newStory(t, profile.Faithful())
	var contents []*podspec.Content
	for i := range 20 {
		name := fmt.Sprint("p", i)
		contents = append(contents, &podspec.Content{})
		s.setDisk(name, podspec.Disk{Content: contents[i]})
		s.start(name, scriptOn("persistentVolumeClaim: {claimName: "+name+"}", "printf %30000s x >/v/0; for i in $(seq 100); do cp /v/0 /v/$i; done"))
		s.Expect(s.RunUntil(10*time.Minute, func() bool { return s.pod(name).Status.Phase == v1.PodSucceeded })).To(BeTrue())
		s.DeletePod(s.pod(name), nil)
	}
	total := 0
	for _, content := range contents {
		total += content.Memory() - budget.FreeMemory
	}
	s.Expect(total).To(And(BeNumerically(">", budget.ProcessMemory/2), BeNumerically("<=", budget.ProcessMemory)))
}
