package tuning

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages for the addresses that the heap is about
// to use. Passing through a large headroom in small pages costs in page faults
// and misses of the TLB much of what the rarer collections save. Many Linux
// systems give huge pages only on request, and Go makes none.
//
// The block is never touched, so it takes no memory. The advice stays with its
// addresses when the collector hands them to other objects.
func preferHugePages(headroom int64) {
	_ = unix.Madvise(make([]byte, 2*headroom), unix.MADV_HUGEPAGE) // Without them all is merely slower.
	runtime.GC()
}
