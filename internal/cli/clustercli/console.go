package clustercli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// console tells the user how a long command is getting on.
type console struct {
	out   io.Writer
	began time.Time
}

func (c console) progress(format string, args ...any) {
	c.printf("%6.1fs  %s\n", time.Since(c.began).Seconds(), usertext.Printable(fmt.Sprintf(format, args...)))
}

func (c console) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.out, format, args...) // The cluster matters more than its commentary.
}

// follow shows the start of a control plane.
func (c console) follow(config *localcluster.Config) {
	config.Progress = func(component localcluster.Component) { c.progress("%s is ready", component) }
	config.Delayed = func(component localcluster.Component, why error) { c.progress("waiting for %s: %v", component, why) }
}

var shellSafe = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// quote makes text one word for a POSIX shell.
func quote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
