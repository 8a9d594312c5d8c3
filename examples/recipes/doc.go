// Package recipes holds the Examples of docs/recipes.md. Run them with go test -v.
package recipes
