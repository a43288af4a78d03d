package apiclient

import (
	"context"
	"encoding/json"
	"net/http"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

func podPath(pod *podspec.Pod) string {
	return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
}

func (c *Client) patchPodStatus(ctx context.Context, r *request.PodStatus) (uint64, error) {
	body, err := patch.PodStatus(r)
	if err == nil {
		err = c.readAsKubelet(ctx, c.writes, podPath(r.Pod))
	}
	if err != nil {
		return 0, err
	}
	version, err := c.writes.send(ctx, rawRequest{http.MethodPatch, podPath(r.Pod) + "/status", string(types.StrategicMergePatchType), body})
	if err == nil && podspec.Terminal(r.Status.Phase) && !podspec.Terminal(r.Pod.Phase) {
		// When a kubelet has cleaned up after a pod it syncs the status once more, and finds nothing to patch.
		_ = c.readAsKubelet(ctx, c.writes, podPath(r.Pod))
	}
	return version, err
}

func deleteNow(uid types.UID) *metav1.DeleteOptions {
	return &metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &uid}}
}

func (c *Client) deletePod(ctx context.Context, pod *podspec.Pod) error {
	_, err := c.writes.sendObject(ctx, http.MethodDelete, podPath(pod), "v1", "DeleteOptions", deleteNow(pod.UID))
	return err
}

// sendEvent updates an event that it takes to exist, and creates it if it does not: the first
// occurrence may have been dropped, or have expired.
func (c *Client) sendEvent(ctx context.Context, e *v1.Event) error {
	path := "/api/v1/namespaces/" + e.Namespace + "/events"
	if e.Count > 1 {
		body, err := json.Marshal(map[string]any{"count": e.Count, "lastTimestamp": e.LastTimestamp, "message": e.Message})
		if err != nil {
			return err
		}
		if _, err = c.writes.send(ctx, rawRequest{http.MethodPatch, path + "/" + e.Name, string(types.StrategicMergePatchType), body}); !isGone(err) {
			return err
		}
	}
	_, err := c.writes.sendObject(ctx, http.MethodPost, path, "v1", "Event", e)
	return err
}
