package localcluster

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/kubeletsim/kubeletsim/internal/cluster/etcddata"
)

// etcdFiles returns where etcd keeps its data. That is not known if the user has given it a file of settings.
func (c *Cluster) etcdFiles() (files etcddata.Files, known bool) {
	dir, given := c.Argument(Etcd, "data-dir")
	if !given {
		dir = c.folder.path(etcdDir)
	}
	files = etcddata.In(dir)
	if log, given := c.Argument(Etcd, "wal-dir"); given {
		files.Log = log
	}
	_, configured := c.Argument(Etcd, "config-file")
	return files, !configured
}

// admitData returns nil if etcd may start: either it finds all the data that
// the cluster had, or the cluster never had any. It deletes nothing.
func (c *Cluster) admitData() error {
	files, known := c.etcdFiles()
	if !known {
		return nil
	}
	err := files.Check(c.folder.state.Seal)
	var damage *etcddata.Damage
	if !errors.As(err, &damage) {
		return err
	}
	// Only what lies in the cluster's folder is ours to move.
	movable := files == etcddata.In(c.folder.path(etcdDir))
	salvageable := damage.Salvageable && movable
	switch {
	case salvageable && c.config.Salvage:
		return c.salvage(files)
	case c.folder.state.Initialized || damage.Salvageable:
		return c.refuseData(damage, salvageable)
	case movable && damage.Path != files.Dir:
		return c.setAsideUnfinished()
	}
	return nil
}

func (c *Cluster) refuseData(damage *etcddata.Damage, salvageable bool) error {
	cure := "put back a copy of " + strconv.Quote(c.folder.dir) + " from before the damage"
	if salvageable {
		cure = "its database is sound, so \"up --salvage\" can go on from that. It holds everything if the cluster was stopped cleanly, and else lacks the last writes. Or " + cure
	}
	return fmt.Errorf("cannot resume the cluster, because etcd's data is not whole: %w.\nNothing was deleted. To keep the cluster: %s.\nFor a new and empty cluster, move that folder away or choose another with --dir",
		damage, cure)
}

// setAsideUnfinished makes way for etcd after a first start that was killed.
func (c *Cluster) setAsideUnfinished() error {
	aside, err := c.folder.setAside(etcdDir, "unfinished")
	if err != nil {
		return err
	}
	c.warn("the cluster's first start did not finish, so it begins again; what etcd had written is now in " + aside)
	return nil
}

// salvage replaces etcd's folder by one that holds only a copy of its database.
func (c *Cluster) salvage(files etcddata.Files) error {
	fresh := c.folder.path(etcdDir + partialSuffix)
	err := files.Salvage(etcddata.In(fresh))
	if err != nil {
		return fmt.Errorf("copying etcd's database: %w", err)
	}
	aside, err := c.folder.setAside(etcdDir, "damaged")
	if err != nil {
		return err
	}
	c.warn("going on from etcd's database alone; its earlier files are now in " + aside)
	return os.Rename(fresh, files.Dir)
}

// secureData follows a stop of etcd. Once it returns, a crash of the machine
// cannot harm the data, and the next start notices any change to it.
func (c *Cluster) secureData() {
	files, known := c.etcdFiles()
	if !known || !c.folder.state.Initialized {
		return
	}
	seal, err := files.Seal()
	if err == nil {
		err = files.Sync()
	}
	if err == nil {
		err = c.folder.update(func(s *state) { s.Seal = seal })
	}
	// A full disk has been reported already, and only keeps the seal from being stored.
	if err != nil && !isDiskFull(err) {
		c.warn("etcd's data could not be secured: " + err.Error())
	}
}

func (c *Cluster) warn(message string) {
	if c.config.Warn != nil {
		c.config.Warn(message)
	}
}
