package data

// StateName returns "loader", the part of a checkpoint that holds the state.
func (l *Loader) StateName() string { return "loader" }
