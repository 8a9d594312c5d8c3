package testenv

import (
	"log"
	"log/slog"
	"testing"
)

// Warnings returns the lines that log/slog gets while f runs. The test must not be a parallel one.
func Warnings(tb testing.TB, f func()) []string {
	tb.Helper()
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	defer func() {
		slog.SetDefault(logger)
		log.SetOutput(writer) // SetDefault redirects package log too, and does not undo that
		log.SetFlags(flags)
	}()
	var written lines
	slog.SetDefault(slog.New(slog.NewTextHandler(&written, nil)))
	f()
	return written
}

type lines []string

func (l *lines) Write(line []byte) (int, error) {
	*l = append(*l, string(line))
	return len(line), nil
}
