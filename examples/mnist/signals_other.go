//go:build !unix

package main

import (
	"os"
	"syscall"
)

// stopSignals returns the signals on which training saves and ends. On Windows, a closed console is SIGTERM.
func stopSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }
