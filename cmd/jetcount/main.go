// Command jetcount counts words, once or as they flow, on NATS JetStream.
package main

import (
	"os"

	"github.com/jetcount/jetcount/internal/cli"
)

// version is set for releases, with -ldflags "-X main.version=…".
var version string

func main() { os.Exit(cli.Main(version)) }
