// Package stop names the signals that ask a training run to end.
package stop
