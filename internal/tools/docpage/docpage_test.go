package docpage

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestWrite(t *testing.T) {
	const begin, end = "<!-- x:begin -->\n", "<!-- x:end -->"
	for name, test := range map[string]struct{ page, want string }{
		"between the markers": {"before\n" + begin + "old\n" + end + "\nafter\n", "before\n" + begin + "new\n" + end + "\nafter\n"},
		"no markers":          {"text\n", "text\n"},
		"no end":              {begin + "text\n", begin + "text\n"},
	} {
		t.Run(name, func(t *testing.T) {
			g, s := NewWithT(t), Section{Page: filepath.Join(t.TempDir(), "page.md"), Name: "x"}
			g.Expect(os.WriteFile(s.Page, []byte(test.page), 0o600)).To(Succeed())
			refused := test.page == test.want
			g.Expect([]bool{s.Check() != nil, s.Write("new\n") != nil}).To(HaveEach(refused))
			g.Expect(os.ReadFile(s.Page)).To(BeEquivalentTo(test.want))
		})
	}
}
