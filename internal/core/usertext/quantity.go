package usertext

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// resource.ParseQuantity and its arithmetic take minutes over 1e-999999999.
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// Quantity parses a Kubernetes quantity, quickly whatever s holds.
func Quantity(s string) (resource.Quantity, error) {
	if len(s) <= maxQuoted && !hugeExponent.MatchString(s) {
		if q, err := resource.ParseQuantity(s); err == nil {
			return q, nil
		}
	}
	return resource.Quantity{}, fmt.Errorf("%s is not a quantity; write one such as 4, 512Mi or 16Gi", Quote(s))
}
