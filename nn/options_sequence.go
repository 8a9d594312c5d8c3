package nn

// sequenceSettings holds the options of the layers that work on sequences.
type sequenceSettings struct{}
