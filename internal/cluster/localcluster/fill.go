package localcluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"
)

// scratchDir, in runDir, is a filler's to use.
const scratchDir = "scratch"

// EtcdAccess is what a client needs to reach a cluster's objects in etcd.
type EtcdAccess struct {
	URL string
	TLS *tls.Config
	// Prefix begins each of the API server's keys.
	Prefix string
}

// Etcd returns the way to the cluster's etcd.
func (c *Cluster) Etcd() EtcdAccess {
	prefix, given := c.Argument(APIServer, "etcd-prefix")
	if !given {
		prefix = "/registry"
	}
	return EtcdAccess{
		URL:    c.ports.etcdClient.url(),
		TLS:    c.etcd.Transport.(*http.Transport).TLSClientConfig.Clone(),
		Prefix: path.Join("/", prefix),
	}
}

// CheckNew fails unless a cluster can be filled in dir: it must hold none yet.
func CheckNew(dir string) error {
	s, err := readState(dir)
	if err != nil {
		return err
	}
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	if s.Initialized || exists(kubeconfigFile) || exists(etcdDir) && !s.Filling {
		return fmt.Errorf("%q holds a cluster already, and only a new one can be filled; choose another folder or remove this one, or resume its cluster with a plain \"up\"", dir)
	}
	return nil
}

// Filling is a new cluster of which only etcd runs. It has no kubeconfig yet,
// and its folder says that etcd holds nothing to keep. So however the filling
// is cut short, no later start takes what was written for a cluster.
type Filling struct {
	cluster *Cluster
}

// Etcd returns the way to the cluster's etcd.
func (f *Filling) Etcd() EtcdAccess { return f.cluster.Etcd() }

// RootCA returns the certificate that the controller manager publishes in each namespace, as PEM.
func (f *Filling) RootCA() []byte { return f.cluster.keys[clusterCA].certPEM }

// SignerKeyFile returns the path of the key that signs ServiceAccounts' tokens.
func (f *Filling) SignerKeyFile() string {
	return f.cluster.folder.path(pkiDir, serviceAccounts.keyFile())
}

// Scratch returns the path of a folder that does not exist yet. It is removed
// when the filling ends, or else by the next start.
func (f *Filling) Scratch() string { return f.cluster.folder.path(runDir, scratchDir) }

// Remember is Cluster.Remember. A filled cluster's nodes must be remembered
// before it counts as whole, or the next start might delete them.
func (f *Filling) Remember(simulatorFlags []string) error { return f.cluster.Remember(simulatorFlags) }

// checkFillable refuses what a filling cannot honour, before anything is written.
func (config *Config) checkFillable() error {
	for component, flags := range map[Component][]string{
		Etcd:      {"data-dir", "wal-dir", "config-file"},
		APIServer: {"etcd-servers", "etcd-servers-overrides", "encryption-provider-config"},
	} {
		for _, flag := range flags {
			if _, given := flagValue(config.Overrides[component].Args, flag); given {
				return fmt.Errorf("a cluster is filled by writing plain objects to the etcd in its folder, which --%s of %s rules out; leave that flag out", flag, component)
			}
		}
	}
	return CheckNew(config.Dir)
}

// fill runs Config.Fill, until it returns or a component dies.
func (c *Cluster) fill(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var death error
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case death = <-c.deaths:
			cancel(death)
		case <-ctx.Done():
		}
	}()
	filling := &Filling{cluster: c}
	err := c.config.Fill(ctx, filling)
	if err != nil && ctx.Err() == nil {
		err = cmp.Or(c.etcdsDeath(ctx), err)
	}
	cancel(nil)
	<-watched
	if death != nil {
		err = death
	}
	return errors.Join(err, os.RemoveAll(filling.Scratch()))
}

// etcdsDeath returns nil if etcd still answers. A writer loses its connection before the death is known, and cannot say why.
func (c *Cluster) etcdsDeath(ctx context.Context) error {
	const dying = 5 * time.Second
	base, client := c.Endpoint(Etcd)
	_, death := c.poll(ctx, Etcd, nil, dying, client, base+healthPath)
	return death
}

// abandonFilling gives the disk back at once. If that fails, the next start does it.
func (c *Cluster) abandonFilling(cause error) {
	c.killAll()
	_ = c.folder.dropFilling()
	if full, isFull := errors.AsType[*DiskFullError](cause); isFull {
		full.unmade = true
	}
}

// prepareFilling clears away a filling that was cut short, and marks the folder if another is to begin.
func (c *Cluster) prepareFilling() error {
	fills := c.config.Fill != nil
	if fills {
		// Another process may have made a cluster here before the lock was ours.
		if err := CheckNew(c.folder.dir); err != nil {
			return err
		}
	}
	if c.folder.state.Filling && !c.folder.state.Initialized {
		if err := c.folder.dropFilling(); err != nil {
			return err
		}
		if !fills {
			c.warn("the last start in this folder ended before it had filled the cluster, so this cluster starts empty")
		}
	}
	if c.folder.state.Filling == fills {
		return nil
	}
	return c.folder.update(func(s *state) { s.Filling = fills })
}

// dropFilling removes all that a filling has written.
func (f *folder) dropFilling() error {
	err := errors.Join(os.RemoveAll(f.path(etcdDir)), os.RemoveAll(f.path(runDir, scratchDir)))
	if err != nil {
		return err
	}
	return f.update(func(s *state) {
		s.SimulatorFlags = nil
		s.Twin = Twin{}
	})
}
