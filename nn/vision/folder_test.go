package vision

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

// folderOf writes the same picture under each name.
func folderOf(t *testing.T, names ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, path := range inside(root, names...) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, contentOf(t, "colour420.jpg"), 0o644))
	}
	return root
}

func inside(root string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

func TestAFolderAsPeopleKeepIt(t *testing.T) {
	pictures := []string{"Zebra/IMG_1.JPG", "cat/2024/trip/a b.jpeg", "cat/b.HEIC", "fox/c.png", "e\u0301lan/d.jpg"}
	skipped := []string{"cat/clip.MOV", "cover.jpg"}
	hidden := []string{".DS_Store", "cat/._b.jpg", "cat/Thumbs.db", "__MACOSX/cat/b.jpg", ".ipynb_checkpoints/a.jpg", "cat/@eaDir/b.jpg/THUMB.jpg"}
	root := folderOf(t, append(append(hidden, skipped...), pictures...)...)
	f, err := ReadFolder(root)
	require.NoError(t, err)
	assert.Equal(t, &Folder{[]string{"Zebra", "cat", "fox", "élan"}, inside(root, pictures...), []int{0, 1, 1, 2, 3}, inside(root, skipped...)}, f)

	second, err := ReadFolder(folderOf(t, "élan/a.jpg", "cat/a.jpg", "fox/notes.txt"), f.Classes...)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 3}, second.Labels)
	assert.Equal(t, f.Classes, second.Classes)
}

func TestAFolderThatWouldGiveWrongLabelsIsRefused(t *testing.T) {
	_, err := ReadFolder(folderOf(t, "cat/a.jpg", "Dog/a.jpg"), "cat", "dog")
	assert.ErrorContains(t, err, `"Dog" is not among the 2 classes`)
	_, err = ReadFolder(folderOf(t, "cat/a.jpg", "dog/a.txt"))
	assert.ErrorContains(t, err, `the class "dog" has no pictures`)
	_, err = ReadFolder(folderOf(t, "a.jpg"))
	assert.ErrorContains(t, err, "no folders of pictures")
	_, err = ReadFolder(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	root, elsewhere := folderOf(t, "cat/a.jpg"), folderOf(t, "b.jpg")
	if err := os.Symlink(elsewhere, filepath.Join(root, "dog")); err != nil {
		t.Skip("this system makes no symbolic links:", err)
	}
	f, err := ReadFolder(root)
	require.NoError(t, err)
	assert.Equal(t, inside(root, "cat/a.jpg", "dog/b.jpg"), f.Files)
	require.NoError(t, os.Symlink(root, filepath.Join(elsewhere, "back")))
	_, err = ReadFolder(root)
	assert.ErrorContains(t, err, "back is a link to a folder that holds it")
}

func TestAugmentationRepeatsWithAnyWorkers(t *testing.T) {
	f, err := ReadFolder(folderOf(t, "a/1.jpg", "a/2.jpg", "a/3.jpg", "b/1.jpg", "b/2.jpg"))
	require.NoError(t, err)
	dataset := f.Dataset(func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
		return ColorJitter(g, RandomFlip(g, RandomResizedCrop(g, x, 6, 8, 0.2)), Jitter{0.3, 0.3, 0.3, 0.1})
	})
	epoch := func(workers, batchSize int) (images, labels *tensor.Tensor) {
		loader, err := data.NewLoader(dataset, batchSize, data.Workers(workers))
		require.NoError(t, err)
		var parts [2][]*tensor.Tensor
		for batch, err := range loader.Batches(t.Context()) {
			require.NoError(t, err)
			parts[0], parts[1] = append(parts[0], batch.Tensors[0]), append(parts[1], batch.Tensors[1])
		}
		return tensor.Concat(0, parts[0]...), tensor.Concat(0, parts[1]...)
	}
	images, labels := epoch(0, 5)
	again, _ := epoch(3, 2)
	assert.Equal(t, []int{5, 3, 6, 8}, images.Shape())
	assert.Equal(t, []int{0, 0, 0, 1, 1}, tensor.Values[int](labels))
	assertWithin(t, images, again, 0)
	assert.False(t, images.Select(0, 0).Equal(images.Select(0, 1)))
}

func TestADatasetNamesTheFileAtFault(t *testing.T) {
	f, err := ReadFolder(folderOf(t, "a/1.jpg", "a/2.jpg"))
	require.NoError(t, err)
	_, err = data.All(t.Context(), f.Dataset(func(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor { return RandomCrop(g, x, 32, 32, 0) }))
	assert.ErrorContains(t, err, f.Files[0]+": ")
	assert.ErrorContains(t, err, "do not fit")
	require.NoError(t, os.Truncate(f.Files[1], 700))
	_, err = data.All(t.Context(), f.Dataset(nil))
	assert.ErrorContains(t, err, f.Files[1]+": the jpeg file is cut short")
}
