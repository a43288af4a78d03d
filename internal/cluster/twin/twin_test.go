package twin_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/cluster/twin"
)

// What a twin does in a control plane is tested through the command, in package clustercli.
func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"": "holds no object",
		`{apiVersion: v1, kind: Node, metadata: {name: Prod_1}}`:                                       "lower-case",
		`{apiVersion: v1, kind: Node, metadata: {name: a}, status: {capacity: {cpu: "1e-999999999"}}}`: "status.capacity",
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {priority: high}}`:                     "spec.priority",
		`{apiVersion: v1, kind: Pod, metadata: {name: ../a}}`:                                          "may not contain",
		`{apiVersion: example.com/v1, kind: Cat, metadata: {}}`:                                        "no name",
	} {
		_, err := twin.Read(t.Context(), strings.NewReader(text), func(int64) {})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}
