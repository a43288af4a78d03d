package localcluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/etcddata"
)

// etcdAddressFile, in runDir, tells other processes how the last start set etcd up.
const etcdAddressFile = "etcd.json"

type etcdAddress struct {
	URL    string `json:"url"`
	Prefix string `json:"prefix"`
}

func (c *Cluster) announceEtcd() error {
	access := c.Etcd()
	data, err := json.Marshal(etcdAddress{access.URL, access.Prefix})
	if err != nil {
		return err
	}
	return writeFile(c.folder.path(runDir, etcdAddressFile), data)
}

// A Reader reads from etcd, until ctx ends.
type Reader func(ctx context.Context, etcd EtcdAccess) error

var errNoEtcd = errors.New("the cluster is starting or stopping, or an older kubeletsim-cluster runs it; try again when it is ready or has stopped")

// ReadData lets read reach the etcd of the cluster in dir, and changes nothing in that folder.
// If the cluster is stopped, binary serves a copy of its data for the time.
func ReadData(ctx context.Context, dir, binary string, read Reader) error {
	// The folder is locked a little before etcd serves, and a little after.
	const patience = 10 * time.Second
	for began := time.Now(); ; time.Sleep(pollInterval) {
		err := readData(ctx, dir, binary, read)
		if !errors.Is(err, errNoEtcd) || time.Since(began) > patience || ctx.Err() != nil {
			return err
		}
	}
}

func readData(ctx context.Context, dir, binary string, read Reader) error {
	s, err := readState(dir)
	if err != nil {
		return err
	}
	if !s.Initialized {
		return fmt.Errorf("there is no cluster in %q, or its first start has not finished; name the cluster's folder with --dir", dir)
	}
	var address etcdAddress
	data, err := os.ReadFile(filepath.Join(dir, runDir, etcdAddressFile))
	if err == nil {
		err = json.Unmarshal(data, &address)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	unlock, running, err := shareFolder(dir)
	if err != nil {
		return err
	}
	defer unlock()
	if running {
		return readRunning(ctx, dir, address, read)
	}
	if err := etcddata.In(filepath.Join(dir, etcdDir)).Check(s.Seal); err != nil {
		return fmt.Errorf("etcd's data is not whole: %w; \"up\" on that folder says what can be done", err)
	}
	return readCopy(ctx, dir, binary, func(ctx context.Context, access EtcdAccess) error {
		unlock()
		access.Prefix = cmp.Or(address.Prefix, access.Prefix)
		return read(ctx, access)
	})
}

// shareFolder keeps a stopped cluster from starting until unlock is first called.
func shareFolder(dir string) (unlock func(), running bool, _ error) {
	lock, err := os.Open(filepath.Join(dir, lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	return func() { _ = lock.Close() }, errors.Is(err, syscall.EWOULDBLOCK), nil
}

func readRunning(ctx context.Context, dir string, address etcdAddress, read Reader) error {
	authority, authorityErr := loadKeyPair(filepath.Join(dir, pkiDir), etcdCA)
	user, userErr := loadKeyPair(filepath.Join(dir, pkiDir), etcdClient)
	if err := cmp.Or(authorityErr, userErr); err != nil {
		return err
	}
	dialer := tls.Dialer{Config: newClient(authority, user).Transport.(*http.Transport).TLSClientConfig}
	serves := func() bool {
		conn, err := dialer.DialContext(ctx, "tcp", strings.TrimPrefix(address.URL, "https://"))
		if err == nil {
			_ = conn.Close()
		}
		return err == nil
	}
	if !serves() {
		return errNoEtcd
	}
	// etcd's client would wait for minutes for a server that has gone.
	reading, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for reading.Err() == nil && serves() {
			time.Sleep(time.Second)
		}
		cancel(errors.New("the cluster stopped while it was being read; try again"))
	}()
	err := read(reading, EtcdAccess{URL: address.URL, TLS: dialer.Config, Prefix: address.Prefix})
	if err != nil {
		return cmp.Or(context.Cause(reading), err)
	}
	return nil
}

// readCopy needs etcd itself, because after a kill the last writes are only in its log.
func readCopy(ctx context.Context, dir, binary string, read Reader) (err error) {
	scratch, err := os.MkdirTemp("", "kubeletsim-save-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	folder, err := openFolder(ctx, scratch)
	if err != nil {
		return err
	}
	c := newCluster(Config{Binary: binary}, folder)
	defer c.Discard()
	if err := os.CopyFS(folder.path(etcdDir), os.DirFS(filepath.Join(dir, etcdDir))); err != nil {
		return fmt.Errorf("copying etcd's data: %w; set TMPDIR to a folder with room", err)
	}
	if err := folder.retireLogs(); err != nil {
		return err
	}
	c.ports, err = choosePorts(c.watching, 0, nil)
	if err != nil {
		return err
	}
	if err := c.prepareCredentials(); err != nil {
		return err
	}
	if err := c.startStage(ctx, Etcd); err != nil {
		return err
	}
	return read(ctx, c.Etcd())
}
