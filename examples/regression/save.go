package main

import (
	"cmp"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

// save writes the test rows with their predictions, and a plot of them.
func save(c config, p problem, test *data.Table, predicted []float64) error {
	path := filepath.Join(c.out, "predictions.csv")
	input, _ := os.Stat(c.csv)
	if output, err := os.Stat(path); err == nil && os.SameFile(input, output) {
		return fmt.Errorf("%s is the input table: choose another -out", path)
	}
	if err := os.MkdirAll(c.out, 0o777); err != nil {
		return err
	}
	results, err := test.WithNumbers("predicted "+c.target, predicted)
	if err != nil {
		return err
	}
	if err := results.WriteCSV(path); err != nil {
		return err
	}

	// With one input the fit is a curve. With more, a perfect one lies on the diagonal.
	xName, xs := "predicted "+c.target, predicted
	if f := p.features[0]; len(p.features) == 1 {
		xName, xs = f.String(), tensor.Values[float64](p.testX.MulScalar(f.Scale).AddScalar(f.Mean))
	}
	points, curve := make(plotter.XYs, len(xs)), make(plotter.XYs, len(xs))
	for i, x := range xs {
		points[i], curve[i] = plotter.XY{X: x, Y: p.testY[i]}, plotter.XY{X: x, Y: predicted[i]}
	}
	slices.SortFunc(curve, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
	dots := &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: color.NRGBA{31, 119, 180, 140}, Radius: 2, Shape: draw.CircleGlyph{}}}
	line := &plotter.Line{XYs: curve, LineStyle: draw.LineStyle{Color: color.NRGBA{214, 39, 40, 255}, Width: 1.5}}

	chart := plot.New()
	chart.X.Label.Text, chart.Y.Label.Text = xName, c.target
	chart.Add(dots, line)
	chart.Legend.Add("test rows", dots)
	chart.Legend.Add(c.model+" fit", line)
	chart.Legend.Top, chart.Legend.Left = true, true
	return chart.Save(7*vg.Inch, 5*vg.Inch, filepath.Join(c.out, "fit.png"))
}
