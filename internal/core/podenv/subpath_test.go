package podenv_test

import (
	"fmt"
	"testing"
)

func TestCheckSubPaths(t *testing.T) {
	for container, want := range map[string]string{
		`env: [{name: A, value: a..b}]`:          "<nil>",
		`env: [{name: A, value: ""}]`:            "missing value for A",
		`env: [{name: A, value: /tmp}]`:          "error SubPath `/tmp/x` must not be an absolute path",
		`env: [{name: A, value: ..}]`:            "unable to provision SubPath `../x`: must not contain '..'",
		`envFrom: [{secretRef: {name: secret}}]`: "missing value for A",
		`envFrom: [{secretRef: {name: unread}}]`: "<nil>",
	} {
		s := scopeOf(parse(t, "containers: [{volumeMounts: [{subPathExpr: $(A)/x}], "+container+"}]"))
		c := &s.Template.Regular()[0]
		env, err := s.Env(c)
		if got := fmt.Sprint(s.CheckSubPaths(c, env)); err != nil || got != want {
			t.Errorf("%s: got %q (%v), want %q", container, got, err, want)
		}
	}
}
