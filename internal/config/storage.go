package config

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// The words that StorageProvisioners may hold beside names.
const (
	allProvisioners = "*"
	noProvisioners  = "none"
)

// Provisioners are those of other drivers that the simulated one stands in for.
type Provisioners struct {
	All   bool
	Names []string
}

func (c *Config) resolveProvisioners(f field, storage bool) (p Provisioners) {
	if len(c.StorageProvisioners) == 0 {
		return Provisioners{All: c.LocalCluster}
	}
	for i, name := range c.StorageProvisioners {
		switch {
		case name == noProvisioners && len(c.StorageProvisioners) > 1:
			f.at(i).failf("%s conflicts with the other provisioners; give one or the other", noProvisioners)
		case name == noProvisioners:
		case !storage:
			f.at(i).failf("no driver runs that could stand in for %s; add --storage", usertext.Quote(name))
		case name == allProvisioners:
			p.All = true
		case len(validation.IsQualifiedName(strings.ToLower(name))) > 0:
			f.at(i).failf("%s is no provisioner's name; give one such as ebs.csi.aws.com, or %s for all", usertext.Quote(name), allProvisioners)
		default:
			p.Names = append(p.Names, name)
		}
	}
	return p
}
