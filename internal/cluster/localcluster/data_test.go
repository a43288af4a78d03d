package localcluster_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	precious = "a value that must not be lost"
	database = "etcd/member/snap/db"
	walDir   = "etcd/member/wal"
	walFile  = walDir + "/0000000000000000-0000000000000000.wal"
)

// stoppedFolder is the folder of a cluster that is not running.
type stoppedFolder struct {
	*WithT
	t        *testing.T
	dir      string
	etcdArgs []string
}

func (f stoppedFolder) path(name string) string { return filepath.Join(f.dir, name) }

func (f stoppedFolder) start(salvage bool) (*localcluster.Cluster, error) {
	binary, err := testcluster.ClusterBinary()
	f.Expect(err).NotTo(HaveOccurred())
	cluster, err := localcluster.Start(f.t.Context(), localcluster.Config{
		Dir: f.dir, Binary: binary, APIServerOnly: true, Salvage: salvage,
		Overrides: map[localcluster.Component]localcluster.Override{localcluster.Etcd: {Args: f.etcdArgs}},
	})
	if err == nil {
		f.t.Cleanup(cluster.Discard)
	}
	return cluster, err
}

// resume starts the cluster, and shows that it has its data and takes more.
func (f stoppedFolder) resume(salvage bool) *localcluster.Cluster {
	cluster, err := f.start(salvage)
	f.Expect(err).NotTo(HaveOccurred())
	maps := kubernetes.NewForConfigOrDie(cluster.RESTConfig()).CoreV1().ConfigMaps("default")
	f.Expect(maps.Get(f.t.Context(), "mine", metav1.GetOptions{})).To(HaveField("Data", HaveKeyWithValue("key", precious)))
	another := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "another-"}}
	f.Expect(maps.Create(f.t.Context(), another, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	return cluster
}

func (f stoppedFolder) copyFor(t *testing.T) stoppedFolder {
	copied := stoppedFolder{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	copied.Expect(os.CopyFS(copied.dir, os.DirFS(f.dir))).To(Succeed())
	return copied
}

func (f stoppedFolder) read(name string) []byte {
	data, err := os.ReadFile(f.path(name))
	f.Expect(err).NotTo(HaveOccurred())
	return data
}

func (f stoppedFolder) write(name string, data []byte) {
	f.Expect(os.MkdirAll(filepath.Dir(f.path(name)), 0o700)).To(Succeed())
	f.Expect(os.WriteFile(f.path(name), data, 0o600)).To(Succeed())
}

func (f stoppedFolder) remove(names ...string) {
	for _, name := range names {
		f.Expect(os.RemoveAll(f.path(name))).To(Succeed())
	}
}

func (f stoppedFolder) cutInHalf(name string) {
	data := bytes.TrimRight(f.read(name), "\x00")
	f.write(name, data[:len(data)/2])
}

func (f stoppedFolder) changeValue(name string) {
	f.write(name, bytes.ReplaceAll(f.read(name), []byte(precious), bytes.ToUpper([]byte(precious))))
}

// sizes stands for the content of etcd's folder.
func (f stoppedFolder) sizes() map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.Walk(f.path("etcd"), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			sizes[path] = info.Size()
		}
		return nil
	})
	return sizes
}

func TestDataIsNeverLost(t *testing.T) {
	t.Parallel()
	original := stoppedFolder{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	cluster, err := original.start(false)
	original.Expect(err).NotTo(HaveOccurred())
	mine := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "mine"}, Data: map[string]string{"key": precious}}
	_, err = kubernetes.NewForConfigOrDie(cluster.RESTConfig()).CoreV1().ConfigMaps("default").Create(t.Context(), mine, metav1.CreateOptions{})
	original.Expect(err).NotTo(HaveOccurred())
	cluster.Stop()
	// The space that etcd has only reserved is no part of the data, and would make each copy slow.
	original.Expect(os.Truncate(original.path(walFile), 4<<20)).To(Succeed())

	mended := []byte(`{"formatVersion":1,"simulatorFlags":["--nodes=3"]}`)
	for name, test := range map[string]struct {
		damage func(stoppedFolder)
		want   string
	}{
		"no etcd":           {func(f stoppedFolder) { f.remove("etcd") }, `etcd" is missing`},
		"an emptied etcd":   {func(f stoppedFolder) { f.remove("etcd/member") }, `etcd" is empty`},
		"no database":       {func(f stoppedFolder) { f.remove("etcd/member/snap") }, `db" is missing`},
		"an empty database": {func(f stoppedFolder) { f.write(database, nil) }, `db" is empty`},
		"not a database":    {func(f stoppedFolder) { f.write(database, bytes.Repeat([]byte("junk"), 1<<14)) }, `db" is damaged`},
		"a cut database":    {func(f stoppedFolder) { f.write(database, f.read(database)[:40_000]) }, `db" is damaged`},
		"a changed value":   {func(f stoppedFolder) { f.changeValue(database) }, `db" is damaged: its content has changed`},
		"no log":            {func(f stoppedFolder) { f.remove(walDir) }, `(?s)wal" is missing.*--salvage`},
		"an empty log":      {func(f stoppedFolder) { f.write(walFile, nil) }, `(?s)wal" is damaged.*--salvage`},
		"a cut log":         {func(f stoppedFolder) { f.cutInHalf(walFile) }, `(?s)wal" is cut short.*--salvage`},
		"a changed log":     {func(f stoppedFolder) { f.changeValue(walFile) }, `(?s)wal" is damaged.*--salvage`},
		"no state":          {func(f stoppedFolder) { f.remove("kubeletsim.json") }, `write \{"formatVersion": 1\} into`},
		"a mended state and no etcd": {func(f stoppedFolder) {
			f.write("kubeletsim.json", mended)
			f.remove("etcd")
		}, `etcd" is missing`},
		"a mended state, no kubeconfig and no log": {func(f stoppedFolder) {
			f.write("kubeletsim.json", mended)
			f.remove("kubeconfig", walDir)
		}, `wal" is missing`},
	} {
		t.Run(name, func(t *testing.T) {
			f := original.copyFor(t)
			test.damage(f)
			before := f.sizes()
			f.Expect(f.start(false)).Error().To(MatchError(MatchRegexp(test.want)))
			f.Expect(f.sizes()).To(Equal(before))
			f.Expect(f.path("logs/etcd.log")).To(BeARegularFile())
		})
	}

	t.Run("a mended state, and the user's files", func(t *testing.T) {
		f := original.copyFor(t)
		f.write("kubeletsim.json", append([]byte("\ufeff"), mended...))
		files := []string{"notes", "run/notes", "logs/audit.log", "logs.previous/notes", "etcd/notes", "pki/notes"}
		for _, name := range files {
			f.write(name, []byte(precious))
		}
		theirs := clientcmdapi.Config{CurrentContext: "theirs", AuthInfos: map[string]*clientcmdapi.AuthInfo{"theirs": {Token: precious}}}
		f.Expect(clientcmd.WriteToFile(theirs, f.path("kubeconfig"))).To(Succeed())
		f.resume(false)
		for _, name := range append(files, "kubeconfig") {
			f.Expect(string(f.read(name))).To(ContainSubstring(precious), name)
		}
		f.Expect(clientcmd.LoadFromFile(f.path("kubeconfig"))).To(HaveField("CurrentContext", HavePrefix("kubeletsim-")))
		f.Expect(f.path("logs.previous/etcd.log")).To(BeARegularFile())
	})

	t.Run("format version 1 stays readable", func(t *testing.T) {
		f := original.copyFor(t)
		saved, err := os.ReadFile("testdata/v1/kubeletsim.json")
		f.Expect(err).NotTo(HaveOccurred())
		f.write("kubeletsim.json", saved)
		f.remove("logs.previous")
		f.resume(false)
		f.Expect(localcluster.Remembered(f.dir)).To(HaveExactElements("--nodes=3", "--profile=lean", "--local-cluster-defaults"))
	})

	t.Run("a full database is named, and a larger quota mends it", func(t *testing.T) {
		f := original.copyFor(t)
		f.etcdArgs = []string{"--quota-backend-bytes=1000"}
		f.Expect(f.start(false)).Error().To(MatchError(ContainSubstring("has reached its quota")))
		f.etcdArgs = nil
		f.resume(false)
	})

	t.Run("a cut log is salvaged", func(t *testing.T) {
		f := original.copyFor(t)
		f.cutInHalf(walFile)
		f.resume(true).Discard()
		f.Expect(f.path("etcd.damaged-1/member/snap/db")).To(BeARegularFile())
		f.resume(false)
	})
}
