package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Linux often wakes a thread on its waker's core, and takes tens of milliseconds to part the two.
// Go's threads sleep at every collection, so they may never be parted. A worker therefore looks
// now and then whether it shares its caller's core, and if so moves away. No thread stays pinned.

const lookTime = time.Millisecond

var (
	epoch      = time.Now()
	callerLook atomic.Int64
	callerCore atomic.Int32
)

// yieldCore lets another thread have this core, if one waits for it: it may be the one that we wait for.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

func currentCore() int32 {
	core := int32(-1)
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	return core
}

// due reports whether lookTime has passed since the last look, and if so notes a new one.
func due(last *atomic.Int64) bool {
	now := int64(time.Since(epoch))
	if now-last.Load() < int64(lookTime) {
		return false
	}
	last.Store(now)
	return true
}

func noteCallersCore() {
	if due(&callerLook) {
		callerCore.Store(currentCore())
	}
}

func (w *worker) avoidCallersCore() {
	if !due(&w.lastLook) {
		return
	}
	if core := currentCore(); core >= 0 && core == callerCore.Load() {
		leaveCore(int(core))
	}
}

// leaveCore forbids the thread one core for an instant. If that fails, the thread just stays.
func leaveCore(core int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	if others.Clear(core); others.Count() > 0 && unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}
