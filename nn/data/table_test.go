package data_test

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

func parse(t *testing.T, text string, opts ...data.CSVOption) *data.Table {
	t.Helper()
	table, err := data.ParseCSV(strings.NewReader(text), opts...)
	require.NoError(t, err)
	return table
}

func encode(t *testing.T, e *data.Encoder, table *data.Table) []float64 {
	t.Helper()
	x, err := e.Encode(table)
	require.NoError(t, err)
	require.Equal(t, []int{table.Len(), len(e.Features())}, x.Shape())
	return tensor.Values[float64](x)
}

func TestReadsPenguins(t *testing.T) {
	table, err := data.ReadCSV(testenv.Shared(t, "data/tables/penguins.csv"))
	require.NoError(t, err)
	assert.Equal(t, 344, table.Len())
	assert.Empty(t, table.Notes())
	assert.Equal(t, map[string]int{
		"bill_length_mm": 2, "bill_depth_mm": 2, "flipper_length_mm": 2, "body_mass_g": 2, "sex": 11,
	}, table.Missing())
	complete, err := table.DropMissing("Body Mass G", "sex")
	require.NoError(t, err)
	assert.Equal(t, 333, complete.Len())
}

func TestCSVErrorsNameTheFile(t *testing.T) {
	path := save(t, []byte("x;y\n1.234;2\n"))
	_, err := data.ReadCSV(path)
	assert.ErrorContains(t, err, path+`: line 2, column "x"`)
	_, err = data.ReadCSV(path + ".absent")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestCSVOptions(t *testing.T) {
	table := parse(t, "a b c\n1 2 3\n007 1.234 x\n",
		data.Separator(' '), data.HeaderLine(2), data.DecimalMark(','), data.TextColumns("1"), data.IgnoreColumns("3"))
	assert.Equal(t, []string{"1", "2"}, table.Names())
	text, err := table.Text("1")
	require.NoError(t, err)
	assert.Equal(t, []string{"007"}, text)
	numbers, err := table.Numbers("2")
	require.NoError(t, err)
	assert.Equal(t, []float64{1234}, numbers)
}

func TestNoHeader(t *testing.T) {
	table := parse(t, "1.5,10,cat\n2.5,20,dog\n3.5,30,cat\n", data.NoHeader(), data.IgnoreColumns("2"))
	assert.Equal(t, 3, table.Len())
	assert.Equal(t, []string{"1", "3"}, table.Names())
}

func TestTextIsNotNumbers(t *testing.T) {
	_, err := parse(t, "x,y\n1,2\n2,low\n3,high\n").Numbers("Y")
	assert.ErrorContains(t, err, `column "y" is text, not numbers: line 3 has "low"`)
}

func TestWriteCSV(t *testing.T) {
	table := parse(t, "name,=x\n=1+1,-1.5\n\"@a,b\",\n-2+cmd,1e-9\n+é,1000000\nplain,0.1\n")
	table, err := table.WithNumbers("fit", []float64{1.0 / 3, 2, math.NaN(), -4, 5})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "out.csv")
	require.NoError(t, table.WriteCSV(path))
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "\ufeffname,'=x,fit\n'=1+1,-1.5,0.3333333333333333\n\"'@a,b\",,2\n'-2+cmd,1e-09,\n'+é,1000000,-4\nplain,0.1,5\n", string(got))

	_, err = table.WithNumbers("fit", []float64{1})
	assert.ErrorContains(t, err, "1 values for 5 rows")
}

func TestEncoderLearnsFromTrainingRowsAlone(t *testing.T) {
	train := parse(t, "y,size,kind,id,one\n0,1,cat,a,1\n0,5,Cat,b,1\n0,,dog,c,1\n0,1,dog,d,1\n0,5,dog,e,1\n0,,emu,f,1\n")
	e, err := data.NewEncoder(train, data.Exclude("Y"))
	require.NoError(t, err)
	assert.Equal(t, []data.Feature{
		{Column: "kind", Label: "Cat", Scale: 1}, {Column: "kind", Label: "dog", Scale: 1}, {Column: "size", Mean: 3, Scale: 2},
	}, e.Features())
	assert.Len(t, e.Notes(), 4)

	test := parse(t, "SIZE,kind\n103,DOG\n,cat\n2,yak\n3,\n")
	assert.Equal(t, []float64{0, 1, 50, 1, 0, 0, 0, 0, -0.5, 0, 0, 0}, encode(t, e, test))
	_, err = e.Encode(parse(t, "size\n1\n"))
	assert.ErrorContains(t, err, `no column "kind"`)
	_, err = data.NewEncoder(train, data.Exclude("size", "kind"))
	assert.ErrorContains(t, err, "no column gives a feature")
}

func TestShortCodesKeepTheirCase(t *testing.T) {
	e, err := data.NewEncoder(parse(t, "gene\nAA\nAa\naa\nAA\nAa\naa\n"))
	require.NoError(t, err)
	assert.Len(t, e.Features(), 3)
}

func TestFullRank(t *testing.T) {
	text := "celsius,fahrenheit,kind,kind2,noise\n"
	for i := range 12 {
		kind := "abcc"[i%4]
		text += fmt.Sprintf("%d,%v,%c,%c,%d\n", i, 1.8*float64(i)+32, kind, kind, i*i%7)
	}
	e, err := data.NewEncoder(parse(t, text), data.FullRank())
	require.NoError(t, err)
	assert.Equal(t, "[celsius kind=a kind=b noise]", fmt.Sprint(e.Features()))
}

func TestFullRankNeverRestsItsBaselineOnAFewRows(t *testing.T) {
	common := strings.Repeat("a\nb\nc\nc\n", 10)
	for rows, want := range map[string]string{
		common + "NA\n":                      "[kind=a kind=b]",
		common + "rare\nNA\n":                "[kind=a kind=b]",
		common + strings.Repeat("NA\n", 10):  "[kind=a kind=b kind=c]",
		strings.Repeat("yes\n", 20) + "NA\n": "[kind=yes]",
	} {
		e, err := data.NewEncoder(parse(t, "kind\n"+rows), data.FullRank())
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(e.Features()))
	}
}
