package main

import (
	"fmt"
	"math"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/adjoint-go/adjoint/examples/internal/chart"
	"github.com/adjoint-go/adjoint/examples/internal/idxset"
	"github.com/adjoint-go/adjoint/tensor"
)

// drawMistakes draws the misread images whose true class the model thought least likely.
func drawMistakes(folder string, test idxset.Set, scores *tensor.Tensor) error {
	guesses, surprise := scores.ArgMax(1), scores.Gather(1, test.Labels.Unsqueeze(1)).Squeeze(1).Neg()
	wrong := guesses.Ne(test.Labels)
	sheet := draw.Tiles{Rows: 4, Cols: 8, PadX: 6, PadY: 10, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 6}
	_, worst := surprise.MaskedFill(wrong.Not(), math.Inf(-1)).TopK(min(sheet.Rows*sheet.Cols, int(wrong.Sum().Item())), 0)

	canvas := vgimg.New(24*vg.Centimeter, 14*vg.Centimeter)
	for tile, i := range tensor.Values[int](worst) {
		picture := pictureOf(test.Images.Select(0, i).Cast(tensor.Float32))
		p := plot.New()
		p.Title.Text = fmt.Sprintf("%v read as %v", test.Labels.Select(0, i), guesses.Select(0, i))
		p.Add(plotter.NewImage(picture, 0, 0, 1, 1))
		p.HideAxes()
		p.Draw(sheet.At(draw.New(canvas), tile%sheet.Cols, tile/sheet.Cols))
	}
	return chart.Write(filepath.Join(folder, "mistakes.png"), canvas)
}
