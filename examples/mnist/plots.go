package main

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strconv"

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
	line.Color, line.Width = color.RGBA{31, 119, 180, 255}, 1.5
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font.Size = "Training loss", 16
	p.X.Label.Text, p.Y.Label.Text = "Training step", "Cross-entropy, with label smoothing"
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid, line)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max, axis.Padding = 0, 1.03*axis.Max, 0
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
		axis.Label.TextStyle.Font.Size, axis.Label.Padding, axis.Tick.Label.Font.Size = 14, 8, 12
	}
	canvas := vgimg.NewWith(vgimg.UseWH(18*vg.Centimeter, 12*vg.Centimeter), vgimg.UseDPI(160))
	const margin = 10
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	return writePNG(filepath.Join(folder, "loss.png"), canvas)
}

// roundTicks marks an axis that begins at 0 with up to nine multiples of 1, 2 or 5 times a power of ten.
func roundTicks(_, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10(high))-1)
	for _, factor := range []float64{2, 2.5, 2, 2} {
		if high/step > 8 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= high; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'f', -1, 32)})
	}
	return ticks
}

// drawMistakes draws the misread images whose true class the model thought least likely.
func drawMistakes(folder string, test digits, scores *tensor.Tensor) error {
	guesses, surprise := scores.ArgMax(1), scores.Gather(1, test.labels.Unsqueeze(1)).Squeeze(1).Neg()
	wrong := guesses.Ne(test.labels)
	sheet := draw.Tiles{Rows: 4, Cols: 8, PadX: 6, PadY: 10, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 6}
	_, worst := surprise.MaskedFill(wrong.Not(), math.Inf(-1)).TopK(min(sheet.Rows*sheet.Cols, int(wrong.Sum().Item())), 0)

	canvas := vgimg.New(24*vg.Centimeter, 14*vg.Centimeter)
	for tile, i := range tensor.Values[int](worst) {
		picture := pictureOf(test.images.Select(0, i).Cast(tensor.Float32))
		p := plot.New()
		p.Title.Text = fmt.Sprintf("%v read as %v", test.labels.Select(0, i), guesses.Select(0, i))
		p.Add(plotter.NewImage(picture, 0, 0, 1, 1))
		p.HideAxes()
		p.Draw(sheet.At(draw.New(canvas), tile%sheet.Cols, tile/sheet.Cols))
	}
	return writePNG(filepath.Join(folder, "mistakes.png"), canvas)
}

func writePNG(path string, canvas *vgimg.Canvas) error {
	var content bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: canvas}).WriteTo(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
