package prober

import (
	"fmt"
	"net/http"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Hook starts a lifecycle hook, which has no timeout. It has failed if its outcome has an Err.
// A Warning has the message of a LifecycleHTTPFallback event.
func Hook(now simtime.Time, pod *fakeruntime.Pod, c *fakeruntime.Container, hook *podspec.Hook) Attempt {
	if hook == c.Spec.PreStop {
		pod.Hurry(now) // the grace period does not wait
	}
	switch {
	case hook.Exec != nil:
		return startExec(now, pod, c, hook.Command, hook.Exec.Command, simtime.Forever, judgeHook)
	case hook.HTTPGet != nil:
		net := network{now: now, pod: pod, container: c.Spec, peer: c, timeout: simtime.Forever}
		return net.finish(net.httpHook(hook.HTTPGet))
	case hook.Sleep != nil:
		return &known{at: now.Add(simtime.Seconds(hook.Sleep.Seconds))}
	default:
		return &known{Outcome{Err: fmt.Errorf("invalid handler: %v", hook.LifecycleHandler)}, now}
	}
}

// httpHook takes any answer for a success, whatever its status.
func (n *network) httpHook(get *v1.HTTPGetAction) (probe.Result, string, error) {
	request, err := httpprobe.NewRequestForHTTPGetAction(get, n.container.Container, n.pod.IP.String(), "lifecycle")
	if err != nil {
		return probe.Unknown, "", err
	}
	if err = n.send(request); err != nil && strings.Contains(err.Error(), http.ErrSchemeMismatch.Error()) {
		if request.URL.Scheme = "http"; n.send(request) == nil {
			return probe.Warning, fmt.Sprintf("request to HTTPS lifecycle hook %s got HTTP response, retry with HTTP succeeded", request.URL.Host), nil
		}
	}
	return probe.Success, "", err
}

func (n *network) send(request *http.Request) error {
	response, err := n.client().Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// HookFailure returns the waiting message for a hook that failed.
func HookFailure(pod *podspec.Pod, c *podspec.Container, hook *podspec.Hook, outcome Outcome) string {
	switch {
	case hook.Exec != nil:
		return fmt.Sprintf("Exec lifecycle hook (%v) for Container %q in Pod %q failed - error: %v, message: %q",
			hook.Exec.Command, c.Name, pod, outcome.Err, outcome.Output)
	case hook.HTTPGet != nil:
		return fmt.Sprintf("HTTP lifecycle hook (%s) for Container %q in Pod %q failed - error: %v", hook.HTTPGet.Path, c.Name, pod, outcome.Err)
	default:
		return fmt.Sprintf("Cannot run handler: %v", outcome.Err)
	}
}
