package emulate

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Run runs a command to its end, and returns the instructions that were emulated for it.
// The command's output must go to files, since nothing waits for it to be copied.
func Run(cmd *exec.Cmd) (emulated map[Instruction]bool, err error) {
	runtime.LockOSThread() // only the thread that started a process can trace it
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	emulated = map[Instruction]bool{}
	for pid := cmd.Process.Pid; ; {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		switch {
		case err == unix.EINTR:
		case err != nil:
			return nil, err
		case status.Stopped():
			_ = unix.PtraceCont(thread, int(serve(thread, status.StopSignal(), emulated))) // the thread may have ended meanwhile
		case thread == pid && status.ExitStatus() != 0:
			return nil, fmt.Errorf("the command ended with status %#x", status)
		case thread == pid:
			return emulated, nil
		}
	}
}

// serve deals with a stopped thread, and returns the signal to pass on to it, or 0.
func serve(thread int, signal unix.Signal, emulated map[Instruction]bool) unix.Signal {
	switch signal {
	case unix.SIGTRAP, unix.SIGSTOP: // a new process or thread
		_ = unix.PtraceSetOptions(thread, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL) // without them the command fails
		return 0
	case unix.SIGILL:
		if i, ok := step(thread); ok {
			emulated[i] = true
			return 0
		}
	}
	return signal
}

func step(thread int) (i Instruction, ok bool) {
	var registers unix.PtraceRegs
	var code [8]byte
	if unix.PtraceGetRegs(thread, &registers) != nil {
		return i, false
	}
	if _, err := unix.PtracePeekText(thread, uintptr(registers.Rip), code[:]); err != nil {
		return i, false
	}
	state := make([]byte, 16<<10)
	vector := unix.Iovec{Base: &state[0], Len: uint64(len(state))}
	transfer := func(request uintptr) bool {
		_, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(thread), unix.NT_X86_XSTATE, uintptr(unsafe.Pointer(&vector)), 0, 0)
		return errno == 0
	}
	if i, ok = decode(code); !ok || !transfer(unix.PTRACE_GETREGSET) {
		return i, false
	}
	i.run(state)
	registers.Rip += uint64(len(i.Encoding))
	return i, transfer(unix.PTRACE_SETREGSET) && unix.PtraceSetRegs(thread, &registers) == nil
}
