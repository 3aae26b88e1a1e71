// This example publishes text and reads its counts with the producer and client packages.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/client"
	"github.com/jetcount/jetcount/producer"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL))
	if err != nil {
		return err
	}
	defer nc.Close()

	publisher, err := producer.New(ctx, producer.Config{Conn: nc, Job: "default"})
	if err != nil {
		return err
	}
	if err := publisher.PublishReader(ctx, "hamlet", strings.NewReader("to be or not to be\n")); err != nil {
		return err
	}

	// Wait first counts all that was already sent.
	top, err := client.New(nc, client.Config{Job: "default"}).Top(ctx, client.Request{N: 2, Wait: true})
	if err != nil {
		return err
	}
	for _, row := range top.Words {
		fmt.Println(row.Word, row.Count)
	}
	return nil
}
