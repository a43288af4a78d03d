package preload_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
)

func readManifest(t *testing.T, text string) (*preload.Manifest, error) {
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return preload.ReadManifest(path)
}

// neighbours are what the objects of TestCopy may refer to.
const neighbours = `
---
{apiVersion: v1, kind: Secret, metadata: {name: web}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, labels: {app: web}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec: {template: {metadata: {labels: {app: db}}}, volumeClaimTemplates: [{metadata: {name: data}}]}
`

// Each case is an object named it, and the spec of its copy number 7. In both, OWN stands for the copy's label.
func TestCopy(t *testing.T) {
	for _, c := range []struct{ kind, spec, want string }{
		{"v1/Pod",
			`{subdomain: web, serviceAccountName: web, imagePullSecrets: [{name: web}, {name: other}], nodeSelector: {app: db},
			  containers: [{name: web, env: [{name: web, value: web}, {name: b, valueFrom: {configMapKeyRef: {name: web, key: web}}}]}],
			  volumes: [{name: disk, projected: {sources: [{secret: {name: web}}]}}]}`,
			`{subdomain: web-7, serviceAccountName: web, imagePullSecrets: [{name: web-7}, {name: other}], nodeSelector: {app: db},
			  containers: [{name: web, env: [{name: web, value: web}, {name: b, valueFrom: {configMapKeyRef: {name: web, key: web}}}]}],
			  volumes: [{name: disk, projected: {sources: [{secret: {name: web-7}}]}}]}`},
		{"v1/Service", `{selector: {statefulset.kubernetes.io/pod-name: db-0}}`, `{selector: {statefulset.kubernetes.io/pod-name: db-7-0, OWN}}`},
		{"v1/Service", `{selector: {}}`, `{selector: {}}`},
		{"policy/v1/PodDisruptionBudget", `{selector: {}}`, `{selector: {matchLabels: {OWN}}}`},
		{"v1/ResourceQuota", `{scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}]}}`, `{scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}]}}`},
		{"v1/PersistentVolumeClaim", `{volumeName: disk, storageClassName: web}`, `{volumeName: disk-7, storageClassName: web}`},
		{"v1/PersistentVolume", `{csi: {volumeHandle: h}}`, `{csi: {volumeHandle: h-7}}`},
		{"networking.k8s.io/v1/Ingress",
			`{tls: [{secretName: web}], defaultBackend: {service: {name: web, port: {name: web}}}}`,
			`{tls: [{secretName: web-7}], defaultBackend: {service: {name: web-7, port: {name: web}}}}`},
		{"networking.k8s.io/v1/NetworkPolicy",
			`{podSelector: {matchLabels: {app: db}}, egress: [{to: [{podSelector: {matchLabels: {app: dns}}}, {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}]}]}`,
			`{podSelector: {matchLabels: {app: db, OWN}}, egress: [{to: [{podSelector: {matchLabels: {app: dns}}}, {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: preload-1}}}]}]}`},
		{"example.com/v1/Widget",
			`{colour: web, backendRefs: [{name: web}], tlsSecret: web, target: {kind: Deployment, name: web}, selector: {app: web}, passwordSelector: {secretName: web}}`,
			`{colour: web, backendRefs: [{name: web-7}], tlsSecret: web-7, target: {kind: Deployment, name: web}, selector: {app: web, OWN}, passwordSelector: {secretName: web-7}}`},
	} {
		t.Run(c.kind, func(t *testing.T) {
			tidy := strings.NewReplacer("\t", " ", "OWN", preload.CopyLabel+`: "7"`).Replace
			cut := strings.LastIndex(c.kind, "/")
			manifest, err := readManifest(t, "{apiVersion: "+c.kind[:cut]+", kind: "+c.kind[cut+1:]+", metadata: {name: it}, spec: "+tidy(c.spec)+"}"+neighbours)
			if err != nil {
				t.Fatal(err)
			}
			var got, want any
			for _, o := range manifest.Copy(7, 2) {
				if o.GetName() == "it-7" {
					got = o.Object.Object["spec"]
				}
			}
			if err := yaml.Unmarshal([]byte(tidy(c.want)), &want); err != nil {
				t.Fatal(err)
			}
			if difference := cmp.Diff(want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestNames(t *testing.T) {
	manifest, err := readManifest(t, `
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}`+neighbours)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		index, namespaces int
		want              string
	}{
		{0, 1, "/default /shop shop/default /fast default/data-db-0-0 default/web-0 default/web-0 /disk-0 default/db-0"},
		{1, 1, "default/data-db-1-0 default/web-1 default/web-1 /disk-1 default/db-1"},
		{1, 2, "/preload-1 /shop-1 shop-1/default preload-1/data-db-1-0 preload-1/web-1 preload-1/web-1 /disk-1 preload-1/db-1"},
		{2, 2, "preload-0/data-db-2-0 preload-0/web-2 preload-0/web-2 /disk-2 preload-0/db-2"},
	} {
		var names []string
		for _, o := range manifest.Copy(c.index, c.namespaces) {
			names = append(names, o.GetNamespace()+"/"+o.GetName())
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("copy %d among %d namespaces has %s, want %s", c.index, c.namespaces, got, c.want)
		}
	}
}

func TestManifestRefused(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                 "holds no object",
		`{apiVersion: v1, kind: Pod}`: "has no name",
		`{apiVersion: v1, kind: Node, metadata: {name: a}}`:                      "--nodes",
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {container: 1}}`: "container",
	} {
		if _, err := readManifest(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}
