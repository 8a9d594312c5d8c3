//go:build !(((linux && !android) || (darwin && !ios)) && (amd64 || arm64))

package mpi

import (
	"errors"
	"fmt"
	"runtime"
)

// library never exists here: a program builds, and runs as one rank.
type library struct{ path string }

func load() (*library, error) {
	return nil, fmt.Errorf("several ranks need Linux or macOS on amd64 or arm64, and this is %s on %s", runtime.GOOS, runtime.GOARCH)
}

func (*library) start() (rank, size int, err error) { return 0, 0, errors.ErrUnsupported }
func (*library) finish()                            {}
func (*library) abort()                             {}
func (*library) allGather([]byte, int)              {}
func (*library) broadcast([]byte, int)              {}
func (*library) allReduce([]byte, Type, Op)         {}
