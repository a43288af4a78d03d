package shell

import (
	"fmt"
	"testing"
	"time"
)

// losses are the ways in which /tmp/f, which begins with the line "first", loses that line.
var losses = []string{
	`printf "%600000s\n" x >>/tmp/f`,
	"truncate -s 1M /tmp/f",
	"fallocate -l 1M /tmp/f",
	"dd if=/dev/zero bs=1M count=2 >>/tmp/f",
	"head -c 1000000 /dev/urandom >>/tmp/f",
	`printf "%600000s\n" x >>/tmp/f; truncate -s 6 /tmp/f`,
	"truncate -s 1M /tmp/f; cp /tmp/f /tmp/g; mv /tmp/g /tmp/f",
	"truncate -s 1M /tmp/f; cat /tmp/f >/tmp/g; cp /tmp/g /tmp/f",
	"dd if=/dev/zero of=/tmp/f bs=1 seek=100 count=1",
	"echo other >/tmp/f; sed -i 'y/othe/firs/' /tmp/f",
	"mv /tmp/f /tmp/g; cp --preserve=all /tmp/g /tmp/f",
	"exec 3>/tmp/f; truncate -s 1M /tmp/f; echo first >&3",
}

// readers all succeed in a real shell if /tmp/f begins with that line.
var readers = []string{
	"grep -q first /tmp/f",
	`[ "$(grep -c first /tmp/f)" = 1 ]`,
	`[ "$(head -n 1 /tmp/f)" = first ]`,
	`[ "$(head -c 5 /tmp/f)" = first ]`,
	`read line </tmp/f; [ "$line" = first ]`,
	"cat /tmp/f | grep -q first",
	"tail -n 100 /tmp/f | grep -q first",
	"tail -c 3000000 /tmp/f | grep -q first",
	"sed -n 1p /tmp/f | grep -q first",
	"awk '/first/ {print}' /tmp/f | grep -q first",
	"cut -c1-5 /tmp/f | grep -q first",
	"sort /tmp/f | uniq | grep -q first",
	"tr a-z A-Z </tmp/f | grep -q FIRST",
	"base64 /tmp/f | grep -q Zmlyc3",
	"dd if=/tmp/f bs=5 count=1 | grep -q first",
	"cp /tmp/f /dev/stdout | grep -q first",
	"httpd -p 80 -h /tmp; wget -qO- localhost/f | grep -q first",
	`[ "$(wc -l </tmp/f)" -ge 1 ]`,
}

func TestLostContentIsUnknown(t *testing.T) {
	for _, loss := range losses {
		for _, reader := range readers {
			script := fmt.Sprintf("echo first >/tmp/f; %s; %s || exit 9", loss, reader)
			equal(t, script, exitOfBusybox(t, script), 0)
		}
	}
}

func TestKeptContentIsExact(t *testing.T) {
	for script, want := range map[string]int32{
		"echo hello >/tmp/f; truncate -s 100 /tmp/f; grep -q hello /tmp/f":                   0,
		"echo hello >/tmp/f; truncate -s 100 /tmp/f; grep -q other /tmp/f":                   1,
		"echo hello >/tmp/f; truncate -s 2 /tmp/f; grep -q hello /tmp/f":                     1,
		"echo hello >/tmp/f; fallocate -l 2 /tmp/f; grep -q hello /tmp/f":                    0,
		"truncate -s 10M /tmp/f; md5sum /tmp/f && cmp /tmp/f /tmp/f && sort /tmp/f":          0,
		"truncate -s 20k /tmp/f; grep -q hello /tmp/f":                                       1,
		"echo a >/tmp/f; truncate -s 1M /tmp/f; echo b >/tmp/f; grep -q a /tmp/f":            1,
		"echo a >/tmp/f; truncate -s 1M /tmp/f; exit $(($(wc -c </tmp/f) / 262144))":         4,
		"echo a >/tmp/f; truncate -s 1M /tmp/f; echo 7 >>/tmp/f; exit $(tail -c 2 /tmp/f)":   7,
		`printf "%600000s\n7\n" x >/tmp/f; exit $(tail -n 1 /tmp/f)`:                         7,
		`printf "first\n%50000s\n" x >/tmp/f; exec 3</tmp/f; rm /tmp/f; grep -q first <&3`:   0,
		"touch /tmp/f; exec 3>/tmp/f 4</tmp/f; rm /tmp/f; echo first >&3; grep -q first <&4": 0,
	} {
		equal(t, script, exitOfBusybox(t, script), want)
	}
}

// exitOfBusybox returns the exit code of a script in a container that is meant to end, or -1 if it does not.
func exitOfBusybox(t *testing.T, script string) int32 {
	p := newPod(t)
	p.options.UnknownRunTime = time.Second
	c := p.start("busybox", sh(script)...)
	p.run(time.Minute)
	exit, ended := c.Exit()
	if !ended {
		return -1
	}
	return exit.Code
}
