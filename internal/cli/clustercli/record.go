package clustercli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/record"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// recordFlag is up's --record.
type recordFlag struct {
	dir string
	// version is that of this program, and flags are those that the user gave.
	version string
	flags   map[string]string
}

// claim refuses a folder before any cluster is started. It returns the function that lets other runs have it.
func (f *recordFlag) claim(command *cobra.Command, clusterDir string, out console) (release func(), err error) {
	if !command.Flags().Changed("record") {
		return func() {}, nil
	}
	if f.dir == "" {
		return nil, errors.New("--record is empty; name a folder")
	}
	if within(clusterDir, f.dir) {
		return nil, errors.New("--record names the cluster's folder, or one in it; name a folder outside")
	}
	f.version = command.Root().Version
	f.flags = map[string]string{}
	command.Flags().Visit(func(flag *pflag.Flag) { f.flags[flag.Name] = flag.Value.String() })
	claim, err := scalereport.Folder(f.dir).Prepare()
	if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	if claim.Earlier != "" {
		out.printf("The files of an earlier run have moved to %s\n", quote(claim.Earlier))
	}
	return claim.Release, nil
}

// within reports whether path is dir, or lies in it.
func within(dir, path string) bool {
	dir, errDir := filepath.Abs(dir)
	path, errPath := filepath.Abs(path)
	relative, err := filepath.Rel(dir, path)
	return errors.Join(errDir, errPath, err) == nil && filepath.IsLocal(relative)
}

// start begins the recording, if there is to be one. The function that it returns ends it, and must be called while the cluster still runs.
func (f *recordFlag) start(ctx context.Context, cluster *localcluster.Cluster, nodes int, console console) (finish func(), err error) {
	if f.dir == "" {
		return func() {}, nil
	}
	recorder, err := f.newRecorder(ctx, cluster)
	if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	recorder.Report.Nodes = nodes
	recorder.Warn = func(message string) { console.progress("%s", message) }
	recorder.Meter.Calibrate(ctx)
	recorder.Report.Began = time.Now()
	err = recorder.Save()
	if err != nil {
		return nil, fmt.Errorf("--record: %w", err)
	}
	page := quote(recorder.Out.Path(scalereport.HTMLFile))
	console.progress("recording the controller manager in %s", page)

	ctx, stop := context.WithCancel(ctx)
	done := recorder.Start(ctx)
	return func() {
		console.printf("Finishing the recording, which takes up to %v\n", record.Interval)
		stop()
		<-done
		err := recorder.Save()
		if err != nil {
			console.progress("the recording is not whole: %v", err)
		}
		console.printf("\n%sThe report is %s\n", recorder.Report.Table(), page)
	}, nil
}

func (f *recordFlag) newRecorder(ctx context.Context, cluster *localcluster.Cluster) (*record.Recorder, error) {
	client, err := kubernetes.NewForConfig(cluster.RESTConfig())
	if err != nil {
		return nil, err
	}
	binary, err := cost.Identify(cluster.Program(localcluster.ControllerManager))
	if err != nil {
		return nil, err
	}
	var manager scrape.Endpoint
	manager.URL, manager.Client = cluster.Endpoint(localcluster.ControllerManager)
	const buildInfo = "kubernetes_build_info"
	snapshot, err := manager.Metrics(ctx, buildInfo)
	if err != nil {
		return nil, err
	}
	return &record.Recorder{
		Meter: &cost.Meter{Process: cost.Process{PID: func() int { return cluster.PID(localcluster.ControllerManager) }, Metrics: manager, Pprof: manager}},
		Pods: func(ctx context.Context) (int, error) {
			list, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 1})
			if err != nil {
				return 0, err
			}
			return len(list.Items) + int(ptr.Deref(list.RemainingItemCount, 0)), nil
		},
		Out: scalereport.Folder(f.dir),
		Report: &scalereport.Report{
			Flags: f.flags, Machine: cost.DescribeMachine(), Skipped: []string{},
			Versions: map[string]string{"kubeletsim": f.version, string(scalereport.Controller): snapshot.Label(buildInfo, "git_version")},
			Binaries: map[scalereport.Component]scalereport.Binary{scalereport.Controller: binary},
		},
	}, nil
}
