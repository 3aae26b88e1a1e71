package watch

import (
	"os"

	"golang.org/x/sys/windows"
)

const keyboardPath = "CONIN$"

func enableEscapes(screen *os.File) error {
	var mode uint32
	if err := windows.GetConsoleMode(windows.Handle(screen.Fd()), &mode); err != nil {
		return err
	}
	return windows.SetConsoleMode(windows.Handle(screen.Fd()), mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}
