package csi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
)

// Provisioners are those of other drivers that this one stands in for.
type Provisioners struct {
	All   bool
	Names []string
}

// serves takes a provisioner's name, or a driver's.
func (p Provisioners) serves(name string) bool {
	if name == "" || name == storagehelpers.NotSupportedProvisioner {
		return false
	}
	name = migrated(name)
	return name == DriverName || p.All || slices.ContainsFunc(p.Names, func(given string) bool { return migrated(given) == name })
}

// drivers returns those that are known by name before any class is.
func (p Provisioners) drivers() []string {
	names := []string{DriverName}
	for _, name := range p.Names {
		names = append(names, driverOf(name))
	}
	return names
}

// migrated returns the name of the CSI driver that has taken an in-tree provisioner's place, and any other name as it is.
func migrated(provisioner string) string {
	if name, err := csitranslation.New().GetCSINameFromInTreeName(provisioner); err == nil {
		return name
	}
	return provisioner
}

// maxDriverName is the CSI specification's.
const maxDriverName = 63

// driverOf returns the driver that a provisioner's volumes name. The scheduler counts a claim that is
// not yet bound under its provisioner, so a limit holds only if the volume then bears the same name.
// A provisioner such as rancher.io/local-path has no name that a driver could have.
func driverOf(provisioner string) string {
	name := migrated(provisioner)
	if len(name) > maxDriverName || len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0 {
		return DriverName
	}
	return name
}
