package csi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
)

// tell and warn record an event about a claim.
func (d *Driver) tell(ctx context.Context, claim *corev1.PersistentVolumeClaim, reason, message string) {
	d.record(ctx, claim, corev1.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: message})
}

func (d *Driver) warn(ctx context.Context, claim *corev1.PersistentVolumeClaim, reason, message string) {
	d.record(ctx, claim, corev1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message})
}

// record completes an event that comes of what a claim asks for. Unless it says otherwise, it is about the claim and from the driver.
// Its name follows from all that, so it is there once however many tries and processes record it. A failure holds nothing up.
func (d *Driver) record(ctx context.Context, claim *corev1.PersistentVolumeClaim, event corev1.Event) {
	if d.options.Quiet && event.Type == corev1.EventTypeNormal {
		return
	}
	if event.InvolvedObject.UID == "" {
		event.InvolvedObject = claimReference(claim)
	}
	if event.Source.Component == "" {
		event.Source.Component = DriverName
	}
	occasion := draw.Key(0).Of(event.Reason).Of(event.Message).Of(claim.Spec.Resources.Requests.Storage().String()).Of(wantedAttributes(claim))
	event.Name = fmt.Sprintf("%s.%x", event.InvolvedObject.UID, occasion.Uint64())
	event.FirstTimestamp = metav1.Now()
	event.LastTimestamp = event.FirstTimestamp
	event.Count = 1
	_, err := d.client.CoreV1().Events(claim.Namespace).Create(ctx, &event, metav1.CreateOptions{})
	if ignoreExisting(err) != nil {
		klog.FromContext(ctx).V(2).Info("An event of the simulated CSI driver is lost", "reason", event.Reason, "err", err)
	}
}
