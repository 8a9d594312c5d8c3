//go:build !linux

package distributed

import "runtime"

func allowedCores() coreSet { return firstCores(runtime.NumCPU()) }
