//go:build !arm64

package vec

// fma32 forms the product exactly, in float64.
func fma32(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }
