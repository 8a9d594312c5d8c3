package pool

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// discardPages gives the system the whole pages of memory that is no longer used. They read as zeros afterwards.
func discardPages(memory []byte) {
	page := os.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(page))
	if length := (len(memory) - skip) / page * page; length > 0 {
		_ = syscall.Madvise(memory[skip:skip+length], syscall.MADV_DONTNEED) // if it fails, the collector does the work
	}
}

func systemRoom() room { return roomIn(os.DirFS("/")) }

const (
	unlimited = math.MaxUint64
	// arenaRounding is what the runtime may reserve beyond an allocation: it takes addresses 64 MiB
	// at a time, and as much again to align them.
	arenaRounding = 128 << 20
)

// roomIn reads the limits from the files of a Linux system. One that cannot be read is no limit.
func roomIn(root fs.FS) room {
	r := room{memory: unlimited, addresses: unlimited}
	machine := readText(root, "proc/meminfo")
	swap, _ := numberAfter(machine, "SwapFree:")
	if free, ok := numberAfter(machine, "MemAvailable:"); ok {
		r.memory = (free + swap) << 10
	}
	r.memory = min(r.memory, cgroupRoom(root, swap<<10))

	limits, status := readText(root, "proc/self/limits"), readText(root, "proc/self/status")
	for name, usage := range map[string]string{"Max address space": "VmSize:", "Max data size": "VmData:"} {
		if limit, ok := numberAfter(limits, name); ok {
			used, _ := numberAfter(status, usage)
			r.addresses = min(r.addresses, left(limit, used<<10+arenaRounding))
		}
	}
	if strconv.IntSize == 32 {
		used, _ := numberAfter(status, "VmSize:")
		r.addresses = min(r.addresses, left(3<<30, used<<10+arenaRounding))
	}
	return r
}

// cgroupRoom returns the least room in the process's control group and those above it. Inside a
// container the lower folders may be absent, and the top one is then the container's own.
func cgroupRoom(root fs.FS, freeSwap uint64) uint64 {
	least := uint64(unlimited)
	for line := range strings.Lines(readText(root, "proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		files := cgroupV2
		if strings.Contains(controllers, "memory") {
			files = cgroupV1
		} else if controllers != "" {
			continue
		}
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			least = min(least, files.room(root, path.Join(files.mount, group), freeSwap))
			if group == "/" {
				break
			}
		}
	}
	return least
}

// cgroupFiles names a version's files, and the prefix of the entries in its memory.stat.
type cgroupFiles struct{ mount, limit, usage, swapLimit, swapUsage, statPrefix string }

var (
	cgroupV2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", "memory.swap.max", "memory.swap.current", ""}
	cgroupV1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes", "total_"}
)

func (c cgroupFiles) room(root fs.FS, folder string, freeSwap uint64) uint64 {
	read := func(name string) (uint64, bool) { return numberAfter(readText(root, path.Join(folder, name)), "") }
	limit, limited := read(c.limit)
	if !limited || limit > largestBuffer {
		return unlimited
	}
	usage, _ := read(c.usage)
	// The usage includes cached files, which the system drops before it kills.
	stat := readText(root, path.Join(folder, "memory.stat"))
	active, _ := numberAfter(stat, c.statPrefix+"active_file ")
	inactive, _ := numberAfter(stat, c.statPrefix+"inactive_file ")
	free := left(limit+active+inactive, usage)

	swapLimit, limited := read(c.swapLimit)
	swapUsage, _ := read(c.swapUsage)
	switch {
	case !limited || swapLimit > largestBuffer:
		return free + freeSwap
	case c == cgroupV1: // its second limit is on memory and swap together
		return min(free+freeSwap, left(swapLimit+active+inactive, swapUsage))
	}
	return free + min(freeSwap, left(swapLimit, swapUsage))
}

func left(limit, used uint64) uint64 { return limit - min(limit, used) }

func readText(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return string(text)
}

// numberAfter returns the number that follows a prefix at the start of a line. Words such as "max" are none.
func numberAfter(text, prefix string) (uint64, bool) {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, prefix); found {
			word, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseUint(word, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
