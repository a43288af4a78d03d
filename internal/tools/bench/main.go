// Command bench measures what kubeletsim, KWOK and kubemark cost, from outside
// and each on a fresh control plane. "make bench" runs it, in the project's root.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/tools/docpage"
)

type options struct {
	dir, page             string
	contenders, workloads string
	nodes, pods, runs     int
	idle                  time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.dir, "dir", "bin/peers", "the `folder` for programs and logs")
	flag.StringVar(&o.page, "page", "", "a Markdown `file` whose table is rewritten")
	flag.StringVar(&o.contenders, "contenders", "kwok-fast,lean,faithful,kwok-general,kubemark", "`names` of those to measure")
	flag.StringVar(&o.workloads, "workloads", "plain,heavy", "`names` of the pods to run")
	flag.IntVar(&o.nodes, "nodes", 1000, "how many nodes")
	flag.IntVar(&o.pods, "pods", 10000, "how many plain pods; there are a fifth as many heavy ones")
	flag.IntVar(&o.runs, "runs", 3, "how often each is measured")
	flag.DurationVar(&o.idle, "idle", 30*time.Second, "for how long idle CPU is measured")
	check := flag.String("check", "", "in place of the table, measure kubeletsim alone: `envelope`, preload, start, probes, shards, recovery, churn, devices or rollout")
	against := flag.String("against", "", "for the check rollout: the `path` of another build of kubeletsim-cluster")
	isolated := flag.String(isolatedFlag, "", "measure one `trial`; this is how the command calls itself inside a network namespace")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := os.MkdirAll(o.dir, 0o755)
	switch {
	case err != nil:
	case runtime.GOOS != "linux":
		err = errors.New("it reads /proc, so it needs Linux")
	case *isolated != "":
		err = runIsolated(ctx, *isolated)
	case *check == "envelope":
		err = envelope(ctx, o.dir)
	case *check == "preload":
		err = preloading(ctx, o.dir)
	case *check == "start":
		err = startTimes(ctx, o.runs)
	case *check == "devices":
		err = devices(ctx, o.dir, o.nodes)
	case *check == "rollout":
		err = rollout(ctx, *against, o.runs, o.dir)
	case *check != "":
		err = runCheck(ctx, *check, o.dir)
	default:
		err = run(ctx, o)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	trials, err := plan(o)
	if err != nil {
		return err
	}
	section := docpage.Section{Page: o.page, Name: "bench"}
	if o.page != "" {
		if err := section.Check(); err != nil {
			return err
		}
	}
	for _, t := range trials {
		if _, err := contenders[t.Contender](ctx, t.Dir); err != nil {
			return fmt.Errorf("building %s: %w", t.Contender, err)
		}
	}
	// Rounds, so that a slow spell of the machine falls on all contenders alike.
	results := make([]result, len(trials))
	for round := range o.runs {
		for i, t := range trials {
			fmt.Fprintf(os.Stderr, "Run %d of %d: %s, %d nodes, %d %s pods: ", round+1, o.runs, t.Contender, t.Nodes, t.Pods, t.Workload)
			c, err := t.measureAnywhere(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w; its log is %s", t.Contender, err, t.log())
			}
			fmt.Fprintf(os.Stderr, "%+v\n", c)
			results[i] = result{t, append(results[i].costs, c)}
		}
	}
	text := table(results)
	if fmt.Print(text); o.page != "" {
		err = section.Write(text)
	}
	return errors.Join(err, judge(results))
}

func plan(o options) (trials []trial, err error) {
	if o.nodes < 1 || o.pods < heavyShare || o.pods > 110*o.nodes || o.runs < 1 || o.idle < time.Second {
		return nil, fmt.Errorf("give at least 1 node, 1 run, 1s of idle time and %d pods, and at most 110 pods for each node", heavyShare)
	}
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return nil, err
	}
	for workload := range strings.SplitSeq(o.workloads, ",") {
		for contender := range strings.SplitSeq(o.contenders, ",") {
			if contenders[contender] == nil || workloads[workload] == nil {
				return nil, fmt.Errorf("there is no contender %q with a workload %q; -help lists them", contender, workload)
			}
			t := trial{Contender: contender, Workload: workload, Nodes: o.nodes, Pods: o.pods, Idle: o.idle, Dir: dir}
			if contender == kubemark {
				// Each of its nodes is a process.
				t.Nodes = min(t.Nodes, 30)
				t.Pods = min(t.Pods, 10*t.Nodes)
			}
			if workload == heavy {
				t.Pods /= heavyShare
			}
			// Its init containers never end.
			if contender != kubemark || workload != heavy {
				trials = append(trials, t)
			}
		}
	}
	return trials, nil
}

func runIsolated(ctx context.Context, encoded string) error {
	var t trial
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		return err
	}
	c, err := t.measure(ctx, hollowNodes(filepath.Join(t.Dir, kubemark)))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(c)
}
