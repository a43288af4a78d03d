package localcluster

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestEachFolderHasAContextOfItsOwn(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	t.Setenv("HOME", root)
	g.Expect(contextName(filepath.Join(root, ".kubeletsim", "cluster"))).To(Equal("kubeletsim"))
	g.Expect(contextName("/a/it's é")).To(MatchRegexp(`^kubeletsim-its-[0-9a-f]{6}$`))

	start := func(parent, host string, file *clientcmdapi.Config) (*clientcmdapi.Config, string) {
		c := &Cluster{folder: &folder{dir: filepath.Join(root, parent, "cluster")}, egress: &egress{}}
		c.admin = &rest.Config{Host: host, TLSClientConfig: rest.TLSClientConfig{CAData: []byte("ours")}}
		g.Expect(os.MkdirAll(c.Dir(), 0o700)).To(Succeed())
		g.Expect(clientcmd.WriteToFile(*file, c.Kubeconfig())).To(Succeed())
		g.Expect(c.writeAdminKubeconfig()).To(Succeed())
		file, err := clientcmd.LoadFromFile(c.Kubeconfig())
		g.Expect(err).NotTo(HaveOccurred())
		return file, file.CurrentContext
	}
	file, name := start("a", "https://127.0.0.1:1", clientcmdapi.NewConfig())
	g.Expect(file.Contexts).To(And(HaveLen(1), HaveKey(name)))

	file.Contexts["mine"] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: "mine"}
	copied, copyName := start("b", "https://127.0.0.1:2", file)
	g.Expect(copied.Contexts).To(And(HaveLen(2), Not(HaveKey(name)), HaveKeyWithValue("mine", HaveField("Cluster", copyName))))

	// A folder of format 1 keeps the name that it had, unless that is another cluster's.
	for authority, server := range map[string]string{"ours": "https://127.0.0.1:3", "theirs": "https://127.0.0.1:1"} {
		old := clientcmdapi.NewConfig()
		old.Clusters["kubeletsim"] = &clientcmdapi.Cluster{Server: "https://127.0.0.1:1", CertificateAuthorityData: []byte(authority)}
		resumed, current := start("a", "https://127.0.0.1:3", old)
		g.Expect(current).To(Equal(name))
		g.Expect(resumed.Clusters["kubeletsim"].Server).To(Equal(server))
	}
}
