//go:build !amd64

package main

func fmaLoop() (loop func(rounds int), operations float64) { return nil, 0 }
