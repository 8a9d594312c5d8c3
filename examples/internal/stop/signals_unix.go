//go:build unix

package stop

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals returns the signals on which training saves and ends. Of these, only SIGUSR1 is passed
// on by mpirun without killing the ranks a moment later.
func Signals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGUSR1}
	if signal.Ignored(syscall.SIGHUP) { // Under nohup, the run is meant to outlive its terminal.
		return signals
	}
	return append(signals, syscall.SIGHUP)
}
