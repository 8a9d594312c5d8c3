// Package mapped maps files into memory, for reading.
//
// A mapping lasts as long as the program. The collector cannot tell whether a slice of one is still in
// use, and to unmap it too early would crash. Each file is mapped only once, however often it is asked for.
package mapped
