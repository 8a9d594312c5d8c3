package conformance

import "github.com/adjoint-go/adjoint/nn/vision"

func init() {
	for filter, mode := range []string{vision.Bilinear: "'bilinear', antialias=True", vision.Bicubic: "'bicubic', antialias=True", vision.Nearest: "'nearest-exact'"} {
		Of("vision.Resize "+mode, "F.interpolate(x[None], [4, 2], mode="+mode+")[0]",
			func(x T) T { return vision.Resize(x, 4, 2, vision.Filter(filter)) }, Reals(2, 3, 5))
	}
}
