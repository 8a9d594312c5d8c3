package vision

import (
	"io"

	"github.com/bep/imagemeta"

	"github.com/adjoint-go/adjoint/tensor"
)

var formatsWithExif = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
}

// orientationOf returns Exif's note of how the camera was held, from 1 to 8, or 0 if there is none.
// A phone writes that note and does not turn the pixels.
func orientationOf(file io.ReadSeeker, format string) (orientation int) {
	// Viewers show a picture whose notes are damaged as it is stored, so an error changes nothing.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: file, ImageFormat: formatsWithExif[format], Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
			return tag.Tag == "Orientation" && tag.Namespace == "IFD0" // The thumbnail has one of its own.
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch v := tag.Value.(type) {
			case uint16:
				orientation = int(v)
			case uint32:
				orientation = int(v)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return orientation
}

var flipsOfOrientation = map[int][]int{
	2: {columnDim}, 3: {rowDim, columnDim}, 4: {rowDim},
	6: {columnDim}, 7: {rowDim, columnDim}, 8: {rowDim},
}

func upright(x *tensor.Tensor, orientation int) *tensor.Tensor {
	if orientation >= 5 && orientation <= 8 {
		x = x.Transpose(rowDim, columnDim)
	}
	if dims := flipsOfOrientation[orientation]; dims != nil {
		x = x.Flip(dims...)
	}
	return x
}
