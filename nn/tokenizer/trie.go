package tokenizer

import (
	"iter"
	"slices"
	"strings"
)

// none stands for an id or a node that does not exist.
const none = -1

// A trie finds the tokens that a text begins with. Its nodes are numbered level by level, so the
// children of each lie side by side. Node 0 is the root.
type trie struct {
	labels   string  // the byte that leads to each node
	children []int32 // the first child of each node, and one more entry
	ids      []int32 // the token that ends at each node, or none
}

type entry struct {
	token string
	id    int32
}

func newTrie(ids map[string]int32) trie {
	entries := make([]entry, 0, len(ids))
	for token, id := range ids {
		entries = append(entries, entry{token, id})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.token, b.token) })
	type span struct{ start, end int32 } // the entries under a node
	var t trie
	var below []span
	labels, level := []byte{0}, []span{{0, int32(len(entries))}}
	for depth := 0; len(level) > 0; depth++ {
		for _, node := range level {
			i, id := node.start, int32(none)
			if i < node.end && len(entries[i].token) == depth {
				id = entries[i].id
				i++
			}
			t.ids, t.children = append(t.ids, id), append(t.children, int32(len(labels)))
			for i < node.end {
				start, label := i, entries[i].token[depth]
				for i < node.end && entries[i].token[depth] == label {
					i++
				}
				labels, below = append(labels, label), append(below, span{start, i})
			}
		}
		level, below = below, level[:0]
	}
	t.labels, t.children = string(labels), append(t.children, int32(len(labels)))
	return t
}

func (t *trie) child(node int32, label byte) int32 {
	first := t.children[node]
	i := strings.IndexByte(t.labels[first:t.children[node+1]], label)
	if i < 0 {
		return none
	}
	return first + int32(i)
}

// walk returns the node that text leads to from another.
func (t *trie) walk(node int32, text string) int32 {
	for i := 0; i < len(text) && node != none; i++ {
		node = t.child(node, text[i])
	}
	return node
}

// find returns the id of a token.
func (t *trie) find(token string) int32 {
	if node := t.walk(0, token); node != none {
		return t.ids[node]
	}
	return none
}

// prefixes yields the length and id of each token on the way that text leads from a node.
func (t *trie) prefixes(node int32, text string) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		for i := 0; i < len(text) && node != none; i++ {
			if node = t.child(node, text[i]); node != none && t.ids[node] != none && !yield(i+1, t.ids[node]) {
				return
			}
		}
	}
}

// longest returns the last of prefixes, or a length of 0.
func (t *trie) longest(node int32, text string) (length int, id int32) {
	for length, id = range t.prefixes(node, text) {
	}
	return length, id
}
