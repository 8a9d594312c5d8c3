package data

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
	"github.com/adjoint-go/adjoint/nn/data/internal/table"
)

// CSVOption settles something that ReadCSV would otherwise work out from the file.
type CSVOption func(*csvOptions)

type csvOptions table.Options

// Separator sets the character between cells.
func Separator(r rune) CSVOption { return func(o *csvOptions) { o.Separator = r } }

// DecimalMark sets the decimal mark, '.' or ','. The other may then separate thousands.
func DecimalMark(r rune) CSVOption { return func(o *csvOptions) { o.DecimalMark = r } }

// HeaderLine sets the line, counted from 1, that names the columns.
func HeaderLine(line int) CSVOption { return func(o *csvOptions) { o.HeaderLine = line } }

// NoHeader says that no line names the columns. They are named "1", "2" and so on.
func NoHeader() CSVOption { return func(o *csvOptions) { o.NoHeader = true } }

// TextColumns reads the named columns as text even where they hold numbers, such as postal codes.
func TextColumns(names ...string) CSVOption {
	return func(o *csvOptions) { o.Text = append(o.Text, names...) }
}

// IgnoreColumns leaves the named columns out.
func IgnoreColumns(names ...string) CSVOption {
	return func(o *csvOptions) { o.Ignore = append(o.Ignore, names...) }
}

// ReadCSV reads a table of delimited text as spreadsheets and people save it. It works out the
// encoding, the separator, the header's line, the decimal mark and which columns are numbers. What
// it skips or reinterprets is listed in [Table.Notes]. A table that could mean two things is an
// error that gives the line and the cause; an option then settles it.
func ReadCSV(path string, opts ...CSVOption) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	defer func() { _ = f.Close() }()
	var size int64
	if info, err := f.Stat(); err == nil {
		size = info.Size()
	}
	t, err := parseCSV(f, size, opts)
	if err != nil {
		return nil, fmt.Errorf("data: read %s: %w", path, err)
	}
	return t, nil
}

// ParseCSV is [ReadCSV] for a stream.
func ParseCSV(r io.Reader, opts ...CSVOption) (*Table, error) {
	t, err := parseCSV(r, 0, opts)
	if err != nil {
		return nil, fmt.Errorf("data.ParseCSV: %w", err)
	}
	return t, nil
}

func parseCSV(r io.Reader, knownSize int64, opts []CSVOption) (*Table, error) {
	var o csvOptions
	for _, opt := range opts {
		opt(&o)
	}
	var text []byte
	if knownSize <= table.MaxBytes {
		var err error
		if text, err = io.ReadAll(io.LimitReader(r, table.MaxBytes+1)); err != nil {
			return nil, err
		}
	}
	if max(knownSize, int64(len(text))) > table.MaxBytes {
		return nil, fmt.Errorf("the table is larger than the limit of %d bytes", table.MaxBytes)
	}
	parsed, err := table.Parse(text, table.Options(o))
	if err != nil {
		return nil, err
	}
	return &Table{columns: parsed.Columns, lines: parsed.Lines, notes: parsed.Notes}, nil
}

// WriteCSV saves the table with commas and decimal points, in UTF-8. A failure leaves the old file.
// A text cell or a name that a spreadsheet would run as a formula gets an apostrophe in front.
// The file begins with a byte-order mark if it has text beyond ASCII, which Excel would garble.
func (t *Table) WriteCSV(path string) error {
	if err := atomicfile.Write(path, t.writeCSV); err != nil {
		return fmt.Errorf("data: write %s: %w", path, err)
	}
	return nil
}

func (t *Table) writeCSV(w io.Writer) error {
	beyondASCII := func(s string) bool { return utf8.RuneCountInString(s) < len(s) }
	buffered := bufio.NewWriter(w) // It keeps its first error for Flush.
	if slices.ContainsFunc(t.columns, func(c table.Column) bool { return beyondASCII(c.Name) || slices.ContainsFunc(c.Text, beyondASCII) }) {
		_, _ = buffered.WriteString("\ufeff")
	}
	out := csv.NewWriter(buffered)
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cells[i] = inert(c.Name)
	}
	_ = out.Write(cells)
	for row := range t.Len() {
		for i, c := range t.columns {
			if c.Numbers == nil {
				cells[i] = inert(c.Text[row])
			} else {
				cells[i] = formatNumber(c.Numbers[row])
			}
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			cells[0] = "NA" // Readers skip an empty row.
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return buffered.Flush()
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + text
	}
	return text
}

// formatNumber gives the shortest text that reads back exactly.
func formatNumber(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return ""
	case size >= 1e-4 && size < 1e21:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
}
