package quant

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func normals(r *rand.Rand, n int, scale float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.NormFloat64() * scale)
	}
	return values
}

func TestWeightsComeBackWithinAStepAndSurviveSaving(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		f := Format{4 + 4*r.IntN(2), 1 + r.IntN(35), 1 + r.IntN(100)}
		require.Equal(t, f, Of(f.Rows, f.Columns, f.Size()))
		packed, saved, loaded := make([]byte, f.Size()), make([]byte, f.SavedSize()), make([]byte, f.Size())
		rows := make([][]float32, f.Rows)
		for i := range rows {
			rows[i] = normals(r, f.Columns, math.Pow(10, float64(r.IntN(60)-30)))
			require.True(t, f.Row(packed, i).Encode(rows[i]))
		}
		f.Save(saved, packed)
		found, ok := Saved(saved, len(saved))
		require.True(t, ok)
		found.Load(loaded, saved)
		require.Equal(t, packed, loaded)

		got := make([]float32, f.Columns)
		for i, row := range rows {
			f.Row(loaded, i).Decode(got)
			for k, want := range row {
				extreme := math.Abs(float64(farthest(row[k/Group*Group : min(k/Group*Group+Group, f.Columns)])))
				if miss := math.Abs(float64(got[k] - want)); !(miss <= 1.5*extreme/float64(f.Zero())) {
					t.Fatalf("%+v: %v came back as %v", f, want, got[k])
				}
			}
		}
	}
}

func TestZerosStayZeros(t *testing.T) {
	for _, bits := range []int{8, 4} {
		f := Format{bits, 1, 34}
		row, got := f.Row(make([]byte, f.Size()), 0), make([]float32, 34)
		require.True(t, row.Encode([]float32{32: -3, 33: 0}))
		row.Decode(got)
		assert.InDeltaSlice(t, []float32{32: got[32], 33: 0}, got, 0)
		assert.InDelta(t, -3, got[32], 0.02)
	}
}

func BenchmarkEncode(b *testing.B) {
	weights := normals(rand.New(rand.NewPCG(1, 2)), 1024, 1)
	for name, f := range map[string]Format{"8": {8, 1, len(weights)}, "4": {4, 1, len(weights)}} {
		b.Run(name, func(b *testing.B) {
			for row := f.Row(make([]byte, f.Size()), 0); b.Loop(); {
				row.Encode(weights)
			}
		})
	}
}
