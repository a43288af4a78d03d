package apiclient

import (
	"context"
	"net/http"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Sender carries out the core's requests, and turns the server's Nodes and pods into the core's.
type Sender struct {
	client *Client
	view   View
	// Objects answers the look-ups.
	Objects *Objects
	// BeforeNewLease, if set, is called when a node turns out to have no Lease, before one is made.
	BeforeNewLease func(ctx context.Context, node string) error
}

func newSender(client *Client, view View) *Sender {
	objects := NewObjects(client.writes.typed)
	objects.contentOf = view.Content
	return &Sender{client: client, view: view, Objects: objects}
}

// Do implements loop.Server.
func (s *Sender) Do(ctx context.Context, node string, r request.Request) request.Result {
	return s.client.Carry(ctx, r, func(ctx context.Context) (request.Result, error) { return s.Send(ctx, node, r) })
}

// Send makes the HTTP requests that r stands for. It is to be called within Client.Carry.
func (s *Sender) Send(ctx context.Context, node string, r request.Request) (result request.Result, err error) {
	switch r := r.(type) {
	case *request.RenewLease:
		result, err = s.renewLease(ctx, r)
	case *request.PodStatus:
		result.Version, err = s.patchPodStatus(ctx, r)
	case *request.MarkPod:
		err = s.markPod(ctx, r)
	case *request.DeletePod:
		_, err = s.client.writes.sendObject(ctx, http.MethodDelete, PodPath(r.Pod), "v1", "DeleteOptions", deleteNow(r.Pod.UID))
	case request.Event:
		err = s.sendEvent(ctx, r.Event)
	case *request.LookUp:
		result.Object, err = s.Objects.lookUpOrAssume(ctx, node, r)
	case *request.ListPods:
		result.Pods, err = s.podsOf(ctx, r.Node)
	case *request.RemoveNode:
		err = RemoveNode(ctx, s.client.writes.typed, r.Name, r.UID)
	case *request.RemoveLease:
		err = removeLease(ctx, s.client.writes.typed, r.Node, r.NodeUID)
	default:
		result.Node, err = s.sendNode(ctx, r)
	}
	return result, err
}
