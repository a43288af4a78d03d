package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// image is a built-in image, whose programs and files we know, or any other.
type image uint8

const (
	otherImage image = iota
	busyboxImage
	pauseImage
	agnhostImage
)

// imageOf goes by the last part of the repository, under any registry and tag.
func imageOf(reference string) image {
	switch shortName(reference) {
	case "busybox":
		return busyboxImage
	case "pause", "pause-amd64", "pause-arm64":
		return pauseImage
	case "agnhost":
		return agnhostImage
	}
	return otherImage
}

func shortName(reference string) string {
	name, _, _ := strings.Cut(reference, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

// IsBaseImage reports whether an image is one of those that people start in order to get a shell.
func IsBaseImage(reference string) bool { return baseImages[shortName(reference)] }

// commandLine applies the image's ENTRYPOINT and CMD. It is empty if we do not know them.
func (i image) commandLine(command, args []string) []string {
	if len(command) == 0 {
		switch i {
		case pauseImage:
			command = []string{"/pause"}
		case agnhostImage:
			command = []string{"/agnhost"}
			if len(args) == 0 {
				args = []string{"pause"}
			}
		case busyboxImage:
			if len(args) == 0 {
				args = []string{"sh"}
			}
		case otherImage:
			// Arguments that begin like this are for an image with no entrypoint, or one that runs them.
			if len(args) == 0 || !isShell(args[0]) && args[0] != "sleep" && args[0] != "tail" && !slices.Equal(args, []string{"cat"}) && !binDirs[path.Dir(args[0])] {
				return nil
			}
		}
	}
	return append(append([]string(nil), command...), args...)
}

// ownProgram returns the image's own program, if name is that.
func (i image) ownProgram(name string) *tool {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "."), "/")
	switch {
	case i == pauseImage && name == "pause":
		return &pauseTool
	case i == agnhostImage && (name == "agnhost" || name == "agnhost-2"):
		return &agnhostTool
	}
	return nil
}

// program returns what a command name runs, if that does not depend on the
// container's files.
func (i image) program(name string) *tool {
	if t := i.ownProgram(name); t != nil {
		return t
	}
	base := path.Base(name)
	t := tools[base]
	switch {
	case base != name && !binDirs[path.Dir(name)] && base != "tini" && base != "dumb-init":
		return nil
	case i != otherImage && !applets[base] && (i != agnhostImage || !agnhostPackages[base]):
		return nil
	case t != nil && t.kind != shellOnly && t.kind != special:
		return t
	case daemons[base]:
		return &unknownTool
	case applets[base] || agnhostPackages[base]:
		return &oneShotTool
	}
	return nil
}

func isShell(name string) bool { return shells[path.Base(name)] }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for _, w := range strings.Fields(words) {
		set[w] = true
	}
	return set
}

var (
	shells     = setOf("sh ash bash dash")
	baseImages = setOf("almalinux alpine amazonlinux archlinux bash centos debian fedora netshoot rockylinux ubi ubuntu")
	binDirs    = setOf("/bin /sbin /usr/bin /usr/sbin /usr/local/bin /busybox")
	// applets are the programs of the busybox image, less those for hardware, disks and booting.
	applets = setOf(`[ [[ addgroup adduser ar arch arp arping ash awk base32 base64 basename bc blkid blockdev brctl bunzip2
		busybox bzcat bzip2 cal cat chattr chgrp chmod chown chpasswd chroot chrt cksum clear cmp comm cp cpio crc32 crond crontab
		cut date dc dd delgroup deluser df diff dirname dmesg dnsd dnsdomainname dos2unix du echo ed egrep env envdir expand expr
		factor fallocate false fdisk fgrep find flock fold free fsync ftpd ftpget ftpput fuser getopt grep groups gunzip gzip halt hd head
		hexdump hostid hostname httpd id ifconfig inetd init insmod install ionice iostat ip ipaddr ipcalc ipcs iplink iproute kill
		killall killall5 less link ln logger login logname losetup ls lsattr lsmod lsof lzcat lzma md5sum mkdir mke2fs mkfifo mknod mkpasswd
		mktemp modprobe more mount mountpoint mpstat mv nc netstat nice nl nohup nproc nsenter nslookup ntpd od passwd paste
		patch pgrep pidof ping ping6 pkill pmap poweroff printenv printf ps pstree pwd readlink realpath reboot renice rev rm rmdir
		route run-parts runsv runsvdir sed sendmail seq setpriv setsid sh sha1sum sha256sum sha3sum sha512sum shred shuf sleep sort split
		start-stop-daemon stat strings stty su sum swapoff swapon sync sysctl syslogd tac tail tar taskset tc tcpsvd tee telnet telnetd test tftp time
		timeout top touch tr traceroute traceroute6 tree true truncate ts tty udpsvd umount uname unexpand uniq unix2dos unlink unshare unxz unzip
		uptime usleep uudecode uuencode vi w watch wc wget which who whoami whois xargs xxd xz xzcat yes zcat`)
	// agnhostPackages are what that image adds.
	agnhostPackages = setOf("bash curl dig host iperf ncat netcat openssl socat ss")
	// daemons are the applets, of those that we do not model, that keep running or run a program that may.
	daemons = setOf(`chroot chrt crond dnsd envdir flock inetd init ionice iperf ncat nsenter ntpd run-parts runsv runsvdir
		setpriv socat start-stop-daemon su syslogd taskset tcpsvd telnetd top udpsvd unshare watch`)
	// writers are those that make files.
	writers = setOf("bunzip2 bzip2 cpio ftpget gunzip gzip install link mkfifo mknod mount openssl patch split tar tftp unxz unzip xz")
)

var (
	imageDir    = &node{mode: fs.ModeDir | 0o755}
	scratchDir  = &node{mode: fs.ModeDir | fs.ModeSticky | 0o777}
	deviceNode  = &node{mode: fs.ModeDevice | fs.ModeCharDevice | 0o666}
	unknownFile = &node{mode: 0o644, data: []byte(unknownText)}
	binaryFile  = &node{mode: 0o755, data: []byte(unknownText)}

	// imageFiles is shared by all containers, and never changes.
	imageFiles = func() map[string]*node {
		files := map[string]*node{}
		for n, names := range map[*node]string{
			imageDir:    "/ /bin /dev /etc /home /lib /proc /root /run /sys /usr /usr/bin /usr/sbin /var /var/run /var/spool /var/www",
			scratchDir:  "/tmp /dev/shm /var/tmp",
			deviceNode:  "/dev/null /dev/zero /dev/random /dev/urandom /dev/stdin /dev/stdout /dev/stderr",
			unknownFile: "/etc/passwd /etc/group /etc/hosts /etc/hostname /etc/resolv.conf /localhost.crt /localhost.key",
			binaryFile:  "/agnhost /agnhost-2 /pause",
		} {
			for name := range setOf(names) {
				files[name] = n
			}
		}
		return files
	}()
)

// imageFile returns what the image or the runtime puts at abs.
func (m *machine) imageFile(abs string) *node {
	n := imageFiles[abs]
	switch {
	case abs == m.messagePath():
		return &node{mode: 0o666}
	case abs == "/etc/hostname":
		return &node{mode: 0o644, data: []byte(m.env.Hostname + "\n")}
	case (abs == HostsFile || abs == ResolverFile) && m.env.Kubelet != nil:
		content := m.env.Kubelet.NetworkFile(abs)
		m.charge(500 + 2*len(content))
		return &node{mode: 0o644, data: []byte(content)}
	case n == nil && WithinAny(abs, "/proc", "/sys") && m.env.Kubelet != nil:
		m.charge(500)
		if content := m.env.Kubelet.KernelFile(abs); content != "" {
			// We do not know who may write to it, so nobody is refused.
			return &node{mode: 0o666, data: []byte(content)}
		}
	case n == binaryFile && m.image.ownProgram(abs) == nil, strings.HasPrefix(abs, "/localhost.") && m.image != agnhostImage:
		return nil
	case n == nil && path.Dir(abs) == "/bin" && applets[path.Base(abs)]:
		return binaryFile
	}
	return n
}
