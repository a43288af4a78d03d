# Fills the working directory with the programs of a real node that are not built from Go modules. It installs nothing.
set -eu
programs=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

echo 'static void quit(int s) { _exit(0); } int main() { signal(SIGTERM, quit); for (;;) pause(); }' |
  gcc -Os -static -include signal.h -include unistd.h -o "$programs/pause" -x c -
apt-get download busybox-static runc containernetworking-plugins
for package in *.deb; do dpkg -x "$package" debian; done
find debian -type f \( -name busybox -o -name runc \) -path '*bin/*' -exec cp {} "$programs/" \;
mkdir -p "$programs/cni"
cp debian/usr/lib/cni/{bridge,host-local,loopback} "$programs/cni/"
