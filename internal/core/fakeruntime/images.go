package fakeruntime

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// Images is a node's image store, and its one puller.
type Images struct {
	// present is ordered by last use, oldest first.
	present []podspec.Image
	// Given are the images that the Node came with, as it lists them. They are never collected.
	Given []v1.ContainerImage
	// Version grows with each new image.
	Version uint32

	puller puller
}

const (
	// maxImages stands for image garbage collection: a rollout to a new tag
	// every minute must not grow the process for ever.
	maxImages = 256
	maxListed = 50
)

// Use reports whether an image is present, and keeps it so for longer.
func (s *Images) Use(image *podspec.Image) bool {
	i := slices.IndexFunc(s.present, func(p podspec.Image) bool { return p.Name == image.Name })
	if i >= 0 {
		s.present = append(slices.Delete(s.present, i, i+1), *image)
	}
	return i >= 0 || s.isGiven(image)
}

// isGiven also knows an image by the short names that a Node's author may have written for one on Docker Hub.
func (s *Images) isGiven(image *podspec.Image) bool {
	short := strings.TrimPrefix(strings.TrimPrefix(image.Name, "docker.io/"), "library/")
	return slices.ContainsFunc(s.Given, func(given v1.ContainerImage) bool {
		return slices.Contains(given.Names, image.Name) || slices.Contains(given.Names, short)
	})
}

// Add makes an image present.
func (s *Images) Add(image *podspec.Image) {
	if image.Invalid != "" || s.Use(image) {
		return
	}
	if len(s.present) == maxImages {
		s.present = slices.Delete(s.present, 0, 1)
	}
	s.present = append(s.present, *image)
	s.Version++
}

// List returns the largest images, as a Node's status shows them.
func (s *Images) List() []v1.ContainerImage {
	list := make([]v1.ContainerImage, 0, len(s.present)+len(s.Given))
	for _, image := range s.present {
		if !s.isGiven(&image) {
			list = append(list, v1.ContainerImage{Names: slices.Compact([]string{image.ID, image.Name}), SizeBytes: image.Size})
		}
	}
	list = append(list, s.Given...)
	slices.SortFunc(list, func(a, b v1.ContainerImage) int {
		return cmp.Or(cmp.Compare(b.SizeBytes, a.SizeBytes), slices.Compare(a.Names, b.Names))
	})
	return list[:min(len(list), max(maxListed, len(s.Given)))]
}

// HasImage reports whether a container's image needs no pull. If its pulls are
// given a latency or a failure, its first start always pulls: what a user asks
// for must not depend on what the node happened to run before.
func (p *Pod) HasImage(c *podspec.Container, attempt uint64) bool {
	if c.Behavior != nil && c.ImagePullPolicy != v1.PullNever && p.Slot(c.Index).created == 0 {
		if plan := p.pullPlan(c, attempt); plan.PullError || plan.PullLatency.Set {
			return false
		}
	}
	return p.runtime.Images.Use(&c.Source)
}

func (p *Pod) pullPlan(c *podspec.Container, attempt uint64) behavior.Plan {
	return c.Behavior.Draw(p.Key().Of(c.Name).Of("pull").N(attempt))
}
