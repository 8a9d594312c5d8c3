//go:build !unix

package stop

import (
	"os"
	"syscall"
)

// Signals returns the signals on which training saves and ends. On Windows, a closed console is SIGTERM.
func Signals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }
