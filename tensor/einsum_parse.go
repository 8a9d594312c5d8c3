package tensor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A label names an axis in an Einstein summation. Those under an ellipsis are negative, and count from its end.
type label rune

func (l label) String() string {
	if l < 0 {
		return "a dim of the ellipsis"
	}
	return fmt.Sprintf("%q", rune(l))
}

// parseEinsum returns the labels of each operand, given their ranks, and of the result.
func parseEinsum(equation string, ranks []int) (inputs [][]label, output []label, err error) {
	left, right, explicit := strings.Cut(strings.Join(strings.Fields(equation), ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(ranks) {
		return nil, nil, fmt.Errorf("it has %d operands, and %d tensors are given", len(terms), len(ranks))
	}
	uses, widest := map[label]int{}, 0
	for i, term := range terms {
		covered := max(ranks[i]-len([]rune(strings.Replace(term, "...", "", 1))), 0)
		labels, err := parseTerm(term, covered)
		if err != nil {
			return nil, nil, err
		}
		if len(labels) != ranks[i] {
			return nil, nil, fmt.Errorf("%q does not label a tensor of rank %d", term, ranks[i])
		}
		for _, l := range labels {
			uses[l]++
		}
		inputs, widest = append(inputs, labels), max(widest, covered)
	}
	if !explicit {
		for l, count := range uses {
			if l < 0 || count == 1 {
				output = append(output, l)
			}
		}
		slices.Sort(output)
		return inputs, output, nil
	}
	if output, err = parseTerm(right, widest); err != nil {
		return nil, nil, err
	}
	for i, l := range output {
		if uses[l] == 0 || slices.Index(output, l) < i {
			return nil, nil, fmt.Errorf("the result's %v is repeated, or in no operand", l)
		}
	}
	return inputs, output, nil
}

// parseTerm reads one list of labels, whose ellipsis, if it has one, covers some dims.
func parseTerm(term string, covered int) (labels []label, err error) {
	if strings.Count(term, "...") > 1 {
		return nil, errors.New("an operand has more than one ellipsis")
	}
	for i, part := range strings.Split(term, "...") {
		for l := -covered * i; l < 0; l++ {
			labels = append(labels, label(l))
		}
		for _, r := range part {
			if !unicode.IsLetter(r) {
				return nil, fmt.Errorf("%q is not a letter", r)
			}
			labels = append(labels, label(r))
		}
	}
	return labels, nil
}
