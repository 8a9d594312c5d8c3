//go:build ((linux && !android) || (darwin && !ios)) && (amd64 || arm64)

package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Constants of Open MPI's ABI. Its handles are the addresses of objects in the library.
const (
	inPlace        = 1
	threadFunneled = 1
)

type library struct {
	path string

	world, byteType uintptr
	types           [3]uintptr
	ops             [2]uintptr

	initialized, initThread, commRank, commSize, finalize, abortJob uintptr
	allgather, bcast, allreduce                                     uintptr
}

func candidates() []string {
	switch path := os.Getenv("ADJOINT_MPI_LIBRARY"); {
	case path != "":
		return []string{path}
	case runtime.GOOS == "darwin":
		return []string{"libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib", "/usr/local/lib/libmpi.40.dylib"}
	}
	return []string{"libmpi.so.40", "libmpi.so"}
}

func load() (*library, error) {
	var first error
	for _, path := range candidates() {
		// Open MPI's plug-ins look its symbols up globally.
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
		if err == nil {
			return bind(path, handle)
		}
		if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("cannot load the MPI library (%w); %s", first, installAdvice)
}

func bind(path string, handle uintptr) (*library, error) {
	l := &library{path: path}
	for name, address := range map[string]*uintptr{
		"ompi_mpi_comm_world": &l.world, "ompi_mpi_byte": &l.byteType,
		"ompi_mpi_float": &l.types[Float32], "ompi_mpi_double": &l.types[Float64], "ompi_mpi_int64_t": &l.types[Int64],
		"ompi_mpi_op_sum": &l.ops[Sum], "ompi_mpi_op_max": &l.ops[Max],
		"MPI_Initialized": &l.initialized, "MPI_Init_thread": &l.initThread, "MPI_Comm_rank": &l.commRank,
		"MPI_Comm_size": &l.commSize, "MPI_Finalize": &l.finalize, "MPI_Abort": &l.abortJob,
		"MPI_Allgather": &l.allgather, "MPI_Bcast": &l.bcast, "MPI_Allreduce": &l.allreduce,
	} {
		var err error
		if *address, err = purego.Dlsym(handle, name); err != nil {
			return nil, fmt.Errorf("%s is %s, not Open MPI; %s", path, identify(handle), installAdvice)
		}
	}
	return l, nil
}

// identify returns the first line of what a library says that it is.
func identify(handle uintptr) string {
	version, err := purego.Dlsym(handle, "MPI_Get_library_version")
	if err != nil {
		return "some other library"
	}
	text, length := make([]byte, 1<<14), new(int32) // MPICH writes up to 8 KiB
	purego.SyscallN(version, uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(length)))
	return fmt.Sprintf("%q", text[:bytes.IndexAny(text, "\n\x00")])
}

func (l *library) start() (rank, size int, err error) {
	var out [4]int32
	if purego.SyscallN(l.initialized, uintptr(unsafe.Pointer(&out[0]))); out[0] != 0 {
		return 0, 0, errors.New("MPI was started before, and a process can start it only once")
	}
	if code, _, _ := purego.SyscallN(l.initThread, 0, 0, threadFunneled, uintptr(unsafe.Pointer(&out[1]))); int32(code) != 0 {
		return 0, 0, fmt.Errorf("MPI_Init_thread failed with code %d", int32(code))
	}
	purego.SyscallN(l.commRank, l.world, uintptr(unsafe.Pointer(&out[2])))
	purego.SyscallN(l.commSize, l.world, uintptr(unsafe.Pointer(&out[3])))
	return int(out[2]), int(out[3]), nil
}

func (l *library) finish() { purego.SyscallN(l.finalize) }

func (l *library) abort() { purego.SyscallN(l.abortJob, l.world, 1) }

func (l *library) allGather(all []byte, each int) {
	purego.SyscallN(l.allgather, inPlace, 0, l.byteType, uintptr(unsafe.Pointer(&all[0])), uintptr(each), l.byteType, l.world)
}

func (l *library) broadcast(data []byte, root int) {
	purego.SyscallN(l.bcast, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), l.byteType, uintptr(root), l.world)
}

func (l *library) allReduce(data []byte, t Type, op Op) {
	count := len(data) / [...]int{Float32: 4, Float64: 8, Int64: 8}[t]
	purego.SyscallN(l.allreduce, inPlace, uintptr(unsafe.Pointer(&data[0])), uintptr(count), l.types[t], l.ops[op], l.world)
}
