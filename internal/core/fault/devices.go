package fault

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Devices says which of a node's devices a DeviceFailure is for.
type Devices struct {
	// Count is how many of each kind, from the first. 0 is 1.
	Count int
	// Of is a DRA driver or a device plugin's resource. If it is empty, each of the node's is meant.
	Of string
}

// Unhealthy returns how many devices of a driver or a plugin's resource the faults make unhealthy, if there are so many.
func (s Set) Unhealthy(of string) int {
	f, failed := s.Find(DeviceFailure)
	if !failed || f.Devices.Of != "" && f.Devices.Of != of {
		return 0
	}
	return max(f.Devices.Count, 1)
}

// Check finds what could not be written into an annotation, or means nothing.
func (d Devices) Check() error {
	switch {
	case d.Count < 0:
		return fmt.Errorf("%d devices cannot fail; give 1 or more", d.Count)
	case d.Of != "" && len(validation.IsQualifiedName(d.Of)) > 0:
		return fmt.Errorf("%.60q names no devices; give a DRA driver such as gpu.example.com, or a resource such as nvidia.com/gpu", d.Of)
	default:
		return nil
	}
}

// options returns the words of an annotation's entry, each after a space.
func (d Devices) options() (words string) {
	if d.Count != 0 {
		words += fmt.Sprintf(" devices=%d", d.Count)
	}
	if d.Of != "" {
		words += " of=" + d.Of
	}
	return words
}

// String says in words which devices fail.
func (d Devices) String() string {
	return fmt.Sprintf("%d of %s", max(d.Count, 1), cmp.Or(d.Of, "each kind"))
}
