package kernel

// table holds a backend's kernels by name. It is on the path of every operation, where the length of
// a name and its first letter are a hash that costs a fraction of a map's.
type table [64][]entry

type entry struct {
	name   string
	kernel erasedKernel
}

func (t *table) bucket(name string) *[]entry { return &t[(len(name)*5+int(name[0]))%len(t)] }

func (t *table) add(name string, kernel erasedKernel) {
	*t.bucket(name) = append(*t.bucket(name), entry{name, kernel})
}

func (t *table) find(name string) erasedKernel {
	for _, e := range *t.bucket(name) {
		if e.name == name {
			return e.kernel
		}
	}
	return nil
}
