package producer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"

	"github.com/jetcount/jetcount/producer"
)

// Publishing a file twice counts it once.
func Example() {
	ctx := context.Background()
	url, dir, stop := startServer(ctx) // in place of `jetcount serve`
	defer stop()
	path := filepath.Join(dir, "greeting.txt")
	must(os.WriteFile(path, []byte("hello you\nhello me\n"), 0o600))

	nc, err := nats.Connect(url)
	must(err)
	defer nc.Close()
	publisher, err := producer.New(ctx, producer.Config{Conn: nc, Job: "default"})
	must(err)
	inputs, err := producer.Resolve([]string{path})
	must(err)
	for range 2 {
		must(publisher.Publish(ctx, inputs))
		progress := publisher.Progress()
		fmt.Println("sent", progress.Sent, "skipped", progress.Skipped)
	}
	// Output:
	// sent 19 skipped 0
	// sent 19 skipped 19
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
