package peers

import (
	"net"
	"testing"
)

func TestKubemarkRunsOnlyInItsOwnNamespace(t *testing.T) {
	lo := net.Interface{Name: "lo", Flags: net.FlagUp | net.FlagLoopback}
	ours := net.Interface{Name: nodeInterface, Flags: net.FlagUp}
	for name, test := range map[string]struct {
		interfaces []net.Interface
		allowed    bool
	}{
		"made by Isolate":                   {[]net.Interface{lo, ours}, true},
		"with the kernel's unused tunnel":   {[]net.Interface{lo, ours, {Name: "sit0"}}, true},
		"a host":                            {[]net.Interface{lo, {Name: "eth0", Flags: net.FlagUp}}, false},
		"a host with only loopback":         {[]net.Interface{lo}, false},
		"a host with a bridge of that name": {[]net.Interface{lo, ours, {Name: "eth0", Flags: net.FlagUp}}, false},
	} {
		if err := checkIsolated(test.interfaces); (err == nil) != test.allowed {
			t.Errorf("%s: got %v, want allowed to be %t", name, err, test.allowed)
		}
	}
}
