package distributed

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// match is a meeting at which all ranks must give the same description, which has one fact on each line.
func (w *World) match(c call, description string, failure error) error {
	_, err := w.meet(header{call: c, digest: digest(description)}, failure, func() string { return description })
	return err
}

func digest(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}

// contrast quotes the first line in which rank 0's description and another rank's differ.
func contrast(ours, theirs string, rank int) string {
	a, b := append(strings.Split(ours, "\n"), "nothing more"), append(strings.Split(theirs, "\n"), "nothing more")
	i := 0
	for i < min(len(a), len(b))-1 && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("rank 0 has %s, and rank %d has %s", a[i], rank, b[i])
}
