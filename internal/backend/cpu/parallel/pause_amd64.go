//go:build !purego

package parallel

// pause lends the core to its sibling thread for an instant.
func pause()
