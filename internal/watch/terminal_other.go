//go:build !windows

package watch

import "os"

const keyboardPath = "/dev/tty"

func enableEscapes(*os.File) error { return nil }
