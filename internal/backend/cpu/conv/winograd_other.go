//go:build !amd64 || purego

package conv

// runWinograd declines: without vectors, the transforms cost more than they save.
func runWinograd(*correlation[float32]) bool { return false }
