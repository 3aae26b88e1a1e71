package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/jetcount/jetcount/client"
)

func Example() {
	ctx := context.Background()
	nc, stop := connect(ctx) // in place of `jetcount serve` and nats.Connect
	defer stop()
	must(nc.Publish("jetcount.default.lines", []byte("hello you\nhello me")))

	queries := client.New(nc, client.Config{Job: "default"})
	counts, err := queries.Get(ctx, client.Request{Words: []string{"hello", "bye"}, Wait: true})
	must(err)
	fmt.Println(counts.Words, "in", counts.Lines, "lines")

	listing, err := queries.Export(ctx, client.Request{})
	must(err)
	defer listing.Close()
	must(listing.Each(ctx, func(word []byte, count uint64) error {
		_, err := fmt.Printf("%s %d\n", word, count)
		return err
	}))
	// Output:
	// [{hello 2} {bye 0}] in 2 lines
	// hello 2
	// me 1
	// you 1
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
