// Package data gets training data from files to a model.
//
// [ReadIDX] reads MNIST's format and [ReadCSV] reads tables, which an [Encoder] turns into a matrix.
// A [Dataset] is a collection of samples, [Split] divides one, and a [Loader] hands it out in
// shuffled, prefetched batches from a position that can be saved and restored.
// [FromRagged] pads sequences, and [Generator] gives each sample random numbers of its own.
//
// docs/files.md has the rules by which tables are read, and the limits on files.
package data
