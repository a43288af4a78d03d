//go:build !linux

package cost

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"
)

func cpuModel(procfs.FS) string             { return "" }
func processCPU(int) (time.Duration, error) { return 0, errors.ErrUnsupported }
func processWaited(int) time.Duration       { return 0 }
func descendants(int) []int                 { return nil }
func allowedCores() []int                   { return nil }
func siblings(int) []int                    { return nil }
func pinThread(int, []int) error            { return errors.ErrUnsupported }
func pinProcess(int, []int) error           { return errors.ErrUnsupported }
