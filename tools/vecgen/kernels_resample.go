package main

import (
	"fmt"
	"strings"
)

func init() {
	NewGroup("resample", func(g *Group) {
		rows := []string{"a", "b", "c", "d"}
		for n := 2; n <= len(rows); n++ {
			g.Kernel(fmt.Sprint("Blend", n), "sets dst to a weighted sum of "+strings.Join(rows[:n], ", ")+".", Floats, func(k *Kernel) {
				sum := Mul(k.In("a"), k.Scalar("aWeight"))
				for _, row := range rows[1:n] {
					sum = FMA(k.In(row), k.Scalar(row+"Weight"), sum)
				}
				k.Out("dst", sum)
			})
		}
	})
}
