package watch

import (
	"cmp"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/jetcount/jetcount/internal/output"
)

const (
	// The alternate screen, no cursor, and no wrapping where a terminal measures a word differently.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[2K"
)

// In raw mode, Ctrl-C and Ctrl-D arrive as keys.
var quitKeys = []string{"q", "Q", "\x1b", "\x03", "\x04"}

// ErrNoTerminal means that there is nowhere to draw.
var ErrNoTerminal = errors.New("the live view needs a terminal")

// A Terminal is the whole screen and the keyboard, which is not stdin: that may be the data.
type Terminal struct {
	screen, keyboard *os.File
	color            bool
	keys             chan string
	restore          func() error
	frame            string // on the screen now
}

// OpenTerminal takes over the terminal on stdout or stderr. The caller must Close it.
func OpenTerminal() (*Terminal, error) {
	t := &Terminal{screen: os.Stdout, color: os.Getenv("NO_COLOR") == "", keys: make(chan string, 16)}
	if !output.IsTerminal(t.screen) {
		t.screen = os.Stderr
	}
	if !output.IsTerminal(t.screen) || os.Getenv("TERM") == "dumb" || enableEscapes(t.screen) != nil {
		return nil, ErrNoTerminal
	}
	var err error
	if t.keyboard, err = os.OpenFile(keyboardPath, os.O_RDWR, 0); err != nil {
		t.keyboard = t.screen // a process without a controlling terminal can still read the one it writes to
	}
	descriptor := int(t.keyboard.Fd())
	state, err := term.MakeRaw(descriptor)
	if err != nil {
		return nil, ErrNoTerminal
	}
	t.restore = func() error { return term.Restore(descriptor, state) }
	go t.readKeys()
	_, err = io.WriteString(t.screen, enterScreen)
	return t, err
}

// readKeys lasts as long as the process, because a read of a terminal cannot be interrupted everywhere.
func (t *Terminal) readKeys() {
	key := regexp.MustCompile(`(?s)\x1b[\[O][0-9;]*.|.`)
	for buffer := make([]byte, 256); ; {
		n, err := t.keyboard.Read(buffer)
		if err != nil {
			return
		}
		for _, pressed := range key.FindAllString(string(buffer[:n]), -1) {
			t.keys <- pressed
		}
	}
}

func (t *Terminal) size() (width, height int) {
	width, height, _ = term.GetSize(int(t.screen.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}

func (t *Terminal) draw(lines []string) error {
	frame := home + clearLine + strings.Join(lines, "\r\n"+clearLine)
	if frame == t.frame {
		return nil
	}
	t.frame = frame
	_, err := io.WriteString(t.screen, frame)
	return err
}

// Close gives the terminal back as it was. It does nothing more for one that has gone.
func (t *Terminal) Close() {
	_, _ = io.WriteString(t.screen, leaveScreen)
	_ = t.restore()
}
