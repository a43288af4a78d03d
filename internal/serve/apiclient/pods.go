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

// PodPath returns the path of a pod.
func PodPath(pod *podspec.Pod) string {
	return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
}

func (s *Sender) patchPodStatus(ctx context.Context, r *request.PodStatus) (uint64, error) {
	body, err := patch.PodStatus(r)
	if err != nil {
		return 0, err
	}
	return s.client.writes.send(ctx, rawRequest{http.MethodPatch, PodPath(r.Pod) + "/status", string(types.StrategicMergePatchType), body})
}

// markPod writes to the status subresource, which takes annotations too, and needs no further grant.
func (s *Sender) markPod(ctx context.Context, r *request.MarkPod) error {
	body, err := patch.MarkPod(r)
	if err != nil {
		return err
	}
	_, err = s.client.writes.send(ctx, rawRequest{http.MethodPatch, PodPath(r.Pod) + "/status", string(types.StrategicMergePatchType), body})
	return err
}

func deleteNow(uid types.UID) *metav1.DeleteOptions {
	return &metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &uid}}
}

// sendEvent updates an event that it takes to exist, and creates it if it does not: the first
// occurrence may have been dropped, or have expired.
func (s *Sender) sendEvent(ctx context.Context, e *v1.Event) error {
	path := "/api/v1/namespaces/" + e.Namespace + "/events"
	if e.Count > 1 {
		body, err := json.Marshal(map[string]any{"count": e.Count, "lastTimestamp": e.LastTimestamp, "message": e.Message})
		if err != nil {
			return err
		}
		_, err = s.client.writes.send(ctx, rawRequest{http.MethodPatch, path + "/" + e.Name, string(types.StrategicMergePatchType), body})
		if !IsGone(err) {
			return err
		}
	}
	_, err := s.client.writes.sendObject(ctx, http.MethodPost, path, "v1", "Event", e)
	return err
}
