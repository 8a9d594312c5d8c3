package parallel

import "golang.org/x/sys/unix"

// yieldCore lets another thread have this core, if one waits for it: it may be the one that we wait for.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
