package main

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/adjoint-go/adjoint/tensor"
)

func drawLoss(folder string, losses []float64) error {
	var points plotter.XYs
	window, step := max(len(losses)/300, 1), 0
	for _, part := range tensor.FromSlice(losses).Split(0, window) {
		step += part.Dim(0)
		points = append(points, plotter.XY{X: float64(step), Y: part.Mean().Item()})
	}
	line, err := plotter.NewLine(points)
	if err != nil {
		return err
	}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Training loss", "step", "cross-entropy"
	p.Add(plotter.NewGrid(), line)
	p.Y.Min = 0
	return p.Save(16*vg.Centimeter, 10*vg.Centimeter, filepath.Join(folder, "loss.png"))
}

// drawMistakes draws the misread images whose true class the model thought least likely.
func drawMistakes(folder string, test digits, scores *tensor.Tensor) error {
	guesses, surprise := scores.ArgMax(1), scores.Gather(1, test.labels.Unsqueeze(1)).Squeeze(1).Neg()
	wrong := guesses.Ne(test.labels)
	sheet := draw.Tiles{Rows: 4, Cols: 8, PadX: 6, PadY: 10, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 6}
	_, worst := surprise.MaskedFill(wrong.Not(), math.Inf(-1)).TopK(min(sheet.Rows*sheet.Cols, int(wrong.Sum().Item())), 0)

	canvas := vgimg.New(24*vg.Centimeter, 14*vg.Centimeter)
	height, width := test.images.Dim(1), test.images.Dim(2)
	for tile, i := range tensor.Values[int](worst) {
		picture := &image.Gray{Pix: tensor.Values[uint8](test.images.Select(0, i)), Stride: width, Rect: image.Rect(0, 0, width, height)}
		p := plot.New()
		p.Title.Text = fmt.Sprintf("%v read as %v", test.labels.Select(0, i), guesses.Select(0, i))
		p.Add(plotter.NewImage(picture, 0, 0, 1, 1))
		p.HideAxes()
		p.Draw(sheet.At(draw.New(canvas), tile%sheet.Cols, tile/sheet.Cols))
	}
	var content bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: canvas}).WriteTo(&content); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "mistakes.png"), content.Bytes(), 0o644)
}
