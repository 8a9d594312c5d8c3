package parallel

import "syscall"

// yieldCore lets another thread have this core, if one waits for it: it may be the one that we wait for.
func yieldCore() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
