package clustercli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/snapshot"
	"github.com/kubeletsim/kubeletsim/internal/cluster/store"
	"github.com/kubeletsim/kubeletsim/internal/cluster/twin"
	"github.com/kubeletsim/kubeletsim/internal/config"
)

// origin is the file of "up --from", once it has been read and found whole.
type origin struct {
	settings snapshot.Settings
	size     localcluster.Size
	write    func(context.Context, *localcluster.Filling, *store.Store, *store.Writer) error
}

// plan returns what the start runs. With --from it reads the whole file before anything is made, and has the cluster filled from it.
func (u *up) plan(ctx context.Context, cluster *localcluster.Config) (*nodePlan, error) {
	if u.from == "" {
		return u.simulator.plan(u.dir)
	}
	if err := localcluster.CheckNew(u.dir); err != nil {
		return nil, err
	}
	from, err := u.openOrigin(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot start from %s: %w", quote(u.from), err)
	}
	plan, err := u.simulator.planRestored(u.dir, from.settings)
	if err != nil {
		return nil, err
	}
	cluster.Fill = func(ctx context.Context, filling *localcluster.Filling) error {
		if err := from.fill(ctx, filling); err != nil {
			return err
		}
		u.progress("%d objects from %s are stored", from.size.Objects, quote(u.from))
		return filling.Remember(plan.Flags)
	}
	return plan, nil
}

func (u *up) openOrigin(ctx context.Context) (*origin, error) {
	file := os.Stdin
	if u.from != "-" {
		var err error
		file, err = os.Open(u.from)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.New(`it is a folder; name a file, or resume a cluster's folder with --dir`)
	}
	text := bufio.NewReader(file)
	start, _ := text.Peek(len(snapshot.Prefix)) // The next read fails in the same way.
	if string(start) != snapshot.Prefix {
		defer func() { _ = file.Close() }()
		return u.openDump(ctx, text)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("a snapshot is checked before it is used, so it cannot come through a pipe; name its file")
	}
	saved, err := snapshot.Open(ctx, file, info.Size())
	if err != nil {
		return nil, err
	}
	return &origin{
		settings: saved.Settings, size: saved.Size,
		write: func(ctx context.Context, filling *localcluster.Filling, etcd *store.Store, to *store.Writer) error {
			return saved.Restore(ctx, etcd.Codec, to, filling.RootCA())
		},
	}, nil
}

func (u *up) openDump(ctx context.Context, text *bufio.Reader) (*origin, error) {
	const reportEvery = 5 * time.Second
	reported := time.Now()
	dumped, err := twin.Read(ctx, text, func(objects int64) {
		if time.Since(reported) > reportEvery {
			u.progress("read %d objects", objects)
			reported = time.Now()
		}
	})
	if err != nil {
		return nil, err
	}
	return &origin{
		settings: snapshot.Settings{Twin: localcluster.Twin{Groups: dumped.Groups(), ReadyNodes: dumped.ReadyNodes(), DualStack: dumped.DualStack}},
		size:     dumped.Size,
		write: func(ctx context.Context, _ *localcluster.Filling, _ *store.Store, to *store.Writer) error {
			if dumped == nil {
				return errors.New("another program took one of the cluster's ports while it started; try again")
			}
			defer func() {
				dumped.Close()
				dumped = nil // This frees the index.
			}()
			if err := dumped.Write(ctx, to.Put); err != nil {
				return err
			}
			u.printf("\n%s\n", &dumped.Report)
			return nil
		},
	}, nil
}

func (o *origin) fill(ctx context.Context, filling *localcluster.Filling) error {
	if err := filling.Reserve(o.size); err != nil {
		return err
	}
	etcd, err := store.Open(filling.Etcd())
	if err != nil {
		return err
	}
	defer etcd.Close()
	writer := etcd.NewWriter(ctx)
	err = o.write(ctx, filling, etcd, writer)
	err = cmp.Or(err, writer.Close())
	if err != nil {
		return err
	}
	if o.settings.Config != nil {
		if err := filling.RestoreConfig(o.settings.Config); err != nil {
			return err
		}
	}
	return filling.RememberTwin(o.settings.Twin)
}

// planRestored is plan for a cluster that is yet to be made in dir, and is to remember the settings.
func (f *simulatorFlags) planRestored(dir string, settings snapshot.Settings) (*nodePlan, error) {
	f.twin = settings.Twin
	if settings.Config == nil {
		return f.planAfter(settings.Flags)
	}
	// The config has no file until the folder is made.
	lent, err := os.CreateTemp("", "kubeletsim-config-*.json")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(lent.Name()) }()
	_, err = lent.Write(settings.Config)
	if err := errors.Join(err, lent.Close()); err != nil {
		return nil, err
	}
	lentPath, lentErr := filepath.Abs(lent.Name())
	keptPath, keptErr := filepath.Abs(localcluster.RestoredConfigIn(dir))
	if err := errors.Join(lentErr, keptErr); err != nil {
		return nil, err
	}
	plan, err := f.planAfter([]string{"--config=" + lentPath})
	if err != nil {
		return nil, err
	}
	if i := slices.Index(plan.Flags, "--config="+lentPath); i >= 0 {
		plan.Flags[i] = "--config=" + keptPath
	}
	return plan, nil
}

// adoptTwin adds the groups that run a twin's Nodes. They take their timings from the first group, which has those of the flags.
func adoptTwin(c *config.Config, imported localcluster.Twin) {
	for _, name := range imported.Groups {
		i := slices.IndexFunc(c.Groups, func(group config.Group) bool { return group.Name == name })
		if i < 0 {
			i = len(c.Groups)
			c.Groups = append(c.Groups, config.Group{Name: name})
			group, first := &c.Groups[i], &c.Groups[0]
			group.RunTime = first.RunTime
			group.MaxCrashBackOff = first.MaxCrashBackOff
			group.ShutdownGracePeriod = first.ShutdownGracePeriod
			group.ShutdownGracePeriodCriticalPods = first.ShutdownGracePeriodCriticalPods
		}
		group := &c.Groups[i]
		if group.Adopt == (config.Adoption{}) {
			group.Adopt.AnnotationSelector = twin.GroupAnnotation + "=" + name
		}
		// An adopted Node is given what it lacks of its group's capacity.
		if group.Nodes == 0 && group.EphemeralStorage == "" {
			group.EphemeralStorage = "0"
		}
	}
}
