package kubelet_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

func TestAServiceThatWasNotReadIsUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		profile    profile.Profile
		partial    bool
		spec, want string
	}{
		"all were read":  {profile: profile.Faithful(), want: "absent\n"},
		"some were read": {profile: profile.Faithful(), partial: true},
		"none were read": {profile: profile.Lean()},
		"no links":       {profile: profile.Lean(), spec: "enableServiceLinks: false, ", want: "absent\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newReader(t, c.profile)
			services := podspec.ServicesObject(nil)
			services.Links.Partial = c.partial
			s.SetObject(podspec.Services, v1.NamespaceDefault, podspec.APIService, services)
			for i, condition := range []string{`[ -n "$DB_SERVICE_HOST" ]`, `echo '$(DB_SERVICE_HOST)' | grep -qv HOST`} {
				pod := fmt.Sprint("p", i)
				s.start(pod, c.spec+once(script(condition+" || { echo absent; exit 1; }", "")))
				s.Expect(s.output(pod)).To(Equal(c.want), condition)
			}
		})
	}
}
