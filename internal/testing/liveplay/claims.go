package liveplay

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

func (p *player) createVolumeClaim(ctx context.Context, claim *v1.PersistentVolumeClaim) error {
	core := p.node.Client.CoreV1()
	claim, volume := scenario.Bind(claim, p.namespace)
	if _, err := core.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); err != nil {
		return err
	}
	p.volumes = append(p.volumes, volume.Name)
	// The controller tries a claim again only after 15 s, so it has to know the volume first.
	err := wait.PollUntilContextTimeout(ctx, conditionPoll, time.Minute, false, func(ctx context.Context) (bool, error) {
		seen, err := core.PersistentVolumes().Get(ctx, volume.Name, metav1.GetOptions{})
		return err == nil && seen.Status.Phase == v1.VolumeAvailable, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controller manager to see volume %s: %w", volume.Name, err)
	}
	_, err = core.PersistentVolumeClaims(p.namespace).Create(ctx, claim, metav1.CreateOptions{})
	return err
}

func (p *player) awaitBinding(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		claim, err := p.node.Client.CoreV1().PersistentVolumeClaims(p.namespace).Get(ctx, name, metav1.GetOptions{})
		return err == nil && claim.Status.Phase == v1.ClaimBound, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controller manager to bind claim %s: %w", name, err)
	}
	return nil
}

// removeVolumes deletes the PersistentVolumes, which then go with the namespace of their claims.
func (p *player) removeVolumes(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, name := range p.volumes {
		if err := p.node.Client.CoreV1().PersistentVolumes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}
