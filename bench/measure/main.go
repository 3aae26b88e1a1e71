// Measure runs a command with its output in a file, and prints its wall time in
// nanoseconds and its peak resident set in bytes.
//
//	measure OUT COMMAND [ARG...]
//
// It is a process of its own because Linux starts a child's ru_maxrss at its
// parent's: 2 MB here, and hundreds in the benchmark itself.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: measure OUT COMMAND [ARG...]")
	}
	out, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	command := exec.Command(os.Args[2], os.Args[3:]...)
	command.Stdout, command.Stderr = out, os.Stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.Since(began).Nanoseconds(), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
}
