package tokenizer

import (
	"fmt"
	"slices"
)

// behavior is what becomes of the delimiters at which a text is split.
type behavior int

const (
	isolated behavior = iota
	removed
	contiguous
	mergedWithPrevious
	mergedWithNext
)

func (b *behavior) UnmarshalText(name []byte) error {
	*b = behavior(slices.Index([]string{"Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"}, string(name)))
	if *b < 0 {
		return fmt.Errorf("the behavior %q is not supported", name)
	}
	return nil
}

// joins reports whether two neighbours stay together, given which of them are delimiters.
func (b behavior) joins(left, right bool) bool {
	return b == contiguous && left == right || b == mergedWithPrevious && !left && right || b == mergedWithNext && left && !right
}

type splitter struct {
	find     pattern
	behavior behavior
	invert   bool // the delimiters are what does not match
}

func split(find pattern, b behavior) stage { return splitter{find: find, behavior: b}.stage }

func (s splitter) stage(next step) step {
	return func(j *job, p piece) {
		c := j.cutter()
		c.splitter, c.next, c.piece, c.start, c.end = s, next, p, 0, 0
		s.find(p.text, c.found)
		if c.end < len(p.text) {
			c.add(len(p.text), s.invert)
		}
		c.pass()
		c.piece, c.next = piece{}, nil
		j.cutters = append(j.cutters, c)
	}
}

// A cutter is the state of one split. Splits nest, and run for every word, so cutters are used again.
type cutter struct {
	splitter
	job        *job
	next       step
	piece      piece
	start, end int  // of the word so far
	delimiter  bool // its last part is one
	found      func(start, end int)
}

func (j *job) cutter() *cutter {
	if last := len(j.cutters) - 1; last >= 0 {
		c := j.cutters[last]
		j.cutters = j.cutters[:last]
		return c
	}
	c := &cutter{job: j}
	c.found = func(start, end int) {
		if c.end < start {
			c.add(start, c.invert)
		}
		c.add(end, !c.invert)
	}
	return c
}

// add takes the next part of the piece, which reaches to end.
func (c *cutter) add(end int, delimiter bool) {
	if !c.behavior.joins(c.delimiter, delimiter) {
		c.pass()
	}
	c.end, c.delimiter = end, delimiter
}

// pass hands the word on.
func (c *cutter) pass() {
	if c.start < c.end && (c.behavior != removed || !c.delimiter) {
		c.next(c.job, c.piece.slice(c.start, c.end))
	}
	c.start = c.end
}
