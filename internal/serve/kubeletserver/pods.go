package kubeletserver

import (
	"encoding/json"
	"net/http"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// pods asks the API server, since a node keeps no whole pod, and its clients want the labels.
func (s *Server) pods(w http.ResponseWriter, r *http.Request, n node) {
	list, err := s.cluster.CoreV1().Pods("").List(r.Context(), metav1.ListOptions{FieldSelector: apiclient.OnNode(n.name)})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	n.call(func(simtime.Time) {
		list.Items = slices.DeleteFunc(list.Items, func(pod v1.Pod) bool { return !n.kubelet.Knows(pod.UID) })
	})
	for i := range list.Items {
		metav1.SetMetaDataAnnotation(&list.Items[i].ObjectMeta, "kubernetes.io/config.source", "api")
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: list.Items})
}

// runningPods lists what the node's runtime runs, whatever the API server says.
func runningPods(w http.ResponseWriter, _ *http.Request, n node) {
	list := v1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	var err error
	n.call(func(simtime.Time) { list.Items, err = n.kubelet.RunningPods() })
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(list)
}
