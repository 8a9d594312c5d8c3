// Package cpu is the default backend: vectorised, threaded kernels in Go's own memory.
//
// Each file registers its kernels with kernel.Register. No result depends on the number of threads.
package cpu

import (
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/reference"
)

// Backend is the cpu backend.
var Backend = kernel.NewBackend(raw.HostDriver("cpu"), reference.Backend)
