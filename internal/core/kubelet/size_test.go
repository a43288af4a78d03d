package kubelet

import (
	"testing"
	"unsafe"
)

func TestAPodKeepsToItsSizeClass(t *testing.T) {
	// The heap's next class is 352 bytes, which is a tenth more for every pod.
	const class = 320
	size := unsafe.Sizeof(pod{})
	if size > class {
		t.Errorf("a pod takes %d bytes, and its size class is %d", size, class)
	}
}
