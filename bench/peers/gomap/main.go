// Gomap counts the words of a file the obvious way, and prints them sorted.
//
//	gomap IN
package main

import (
	"bufio"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: gomap IN")
	}
	in, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	counts := map[string]int{}
	words := bufio.NewScanner(in)
	words.Split(bufio.ScanWords)
	for words.Scan() {
		counts[words.Text()]++
	}
	if err := words.Err(); err != nil {
		log.Fatal(err)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		_, _ = fmt.Fprintf(out, "%s\t%d\n", word, counts[word]) // Flush reports it
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
