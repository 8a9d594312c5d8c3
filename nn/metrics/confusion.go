package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/tensor"
)

// Confusion counts, batch by batch, how often each class is taken for each other. One goroutine at
// a time may use it.
type Confusion struct {
	counts            []int64 // a row for each label
	labelled, guessed []int64 // the sums of the rows and of the columns
}

// NewConfusion returns a matrix with nothing counted.
func NewConfusion(classes int) *Confusion {
	const op, most = "NewConfusion", 1 << 15
	if classes < 1 || classes > most {
		panic(fault.New(op, "there must be from 1 to %d classes, not %d", most, classes))
	}
	return &Confusion{pool.Make[int64](op, classes*classes), make([]int64, classes), make([]int64, classes)}
}

// Add counts a batch of predictions, which are as for [Accuracy]. If it panics, it has counted nothing.
func (c *Confusion) Add(predictions, labels *tensor.Tensor) {
	const op = "Confusion.Add"
	classes := len(c.labelled)
	guesses, truths := guessesOf(op, predictions, labels)
	if predictions.Rank() > labels.Rank() && predictions.Dim(1) != classes {
		panic(refuse(op, predictions, labels, "the matrix has %d classes, and the scores have %d", classes, predictions.Dim(1)))
	}
	for i, label := range truths {
		if label != ignoredLabel && (guesses[i] < 0 || max(label, guesses[i]) >= classes) {
			panic(refuse(op, predictions, labels, "the label %d or its prediction %d is outside the %d classes", label, guesses[i], classes))
		}
	}
	for i, label := range truths {
		if label != ignoredLabel {
			c.counts[label*classes+guesses[i]]++
			c.labelled[label]++
			c.guessed[guesses[i]]++
		}
	}
}

// Counts returns the matrix as Int64, with a row for each label and a column for each prediction.
func (c *Confusion) Counts() *tensor.Tensor {
	return tensor.FromSlice(c.counts, len(c.labelled), len(c.labelled))
}

// Accuracy returns the share of samples that were given their label.
func (c *Confusion) Accuracy() float64 {
	var right, all int64
	for class, count := range c.labelled {
		right, all = right+c.right("Accuracy", class), all+count
	}
	return float64(right) / float64(all)
}

// Precision returns the share of a class's predictions that were right, or 0 if there were none.
func (c *Confusion) Precision(class int) float64 {
	right := c.right("Precision", class)
	return share(right, c.guessed[class])
}

// Recall returns the share of a class's samples that were found, or 0 if there were none.
func (c *Confusion) Recall(class int) float64 {
	right := c.right("Recall", class)
	return share(right, c.labelled[class])
}

// F1 returns the harmonic mean of a class's precision and recall. Of two classes, F1(1) is the usual F1.
func (c *Confusion) F1(class int) float64 {
	right := c.right("F1", class)
	return share(2*right, c.labelled[class]+c.guessed[class])
}

// MacroF1 returns the mean F1 of the classes that occur among the labels or the predictions.
func (c *Confusion) MacroF1() float64 {
	var sum, count float64
	for class := range c.labelled {
		if c.labelled[class]+c.guessed[class] > 0 {
			sum, count = sum+c.F1(class), count+1
		}
	}
	return sum / count
}

func (c *Confusion) right(method string, class int) int64 {
	classes := len(c.labelled)
	if class < 0 || class >= classes {
		panic(fault.New("Confusion."+method, "%d is outside the %d classes", class, classes))
	}
	return c.counts[class*classes+class]
}

func share(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

// Table returns the counts as text. Each label has a row, which ends in its precision, recall and F1,
// and in its name if names are given.
func (c *Confusion) Table(names ...string) string {
	classes := len(c.labelled)
	if len(names) != 0 && len(names) != classes {
		panic(fault.New("Confusion.Table", "%d names do not fit %d classes", len(names), classes))
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprint(w, "predicted\t")
	for class := range classes {
		_, _ = fmt.Fprintf(w, "%d\t", class)
	}
	_, _ = fmt.Fprintln(w, "precision\trecall\tF1\t")
	for class, row := range slices.Collect(slices.Chunk(c.counts, classes)) {
		_, _ = fmt.Fprintf(w, "label %d\t", class)
		for _, count := range row {
			_, _ = fmt.Fprintf(w, "%d\t", count)
		}
		_, _ = fmt.Fprintf(w, "%.3f\t%.3f\t%.3f\t", c.Precision(class), c.Recall(class), c.F1(class))
		if len(names) > 0 { // They come last, where the width of their letters moves no column.
			_, _ = fmt.Fprint(w, "  ", printable(names[class]))
		}
		_, _ = fmt.Fprintln(w)
	}
	_ = w.Flush() // A Builder never fails.
	return text.String()
}

// printable keeps a name from breaking the table or steering a terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(name)
	}
	return name
}
