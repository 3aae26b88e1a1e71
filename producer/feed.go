package producer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/segmentio/asm/utf8"

	"github.com/jetcount/jetcount/internal/input"
	"github.com/jetcount/jetcount/internal/record"
	"github.com/jetcount/jetcount/internal/words"
)

const (
	// minRead is the least room that is worth a read; a chunk with less is full.
	minRead = 32 << 10
	// maxUncut is the most text that is held in search of a place to cut: the longest whole line, and CRLF.
	maxUncut = words.MaxLine + 2
	// Either kind of chunk must fit a record even if it does not compress.
	_ uint = bundleText - max(chunkText, maxUncut)
)

// A feed cuts one input's text into segments. It reads straight into the chunk
// that will carry them, and copies only the unfinished line.
type feed struct {
	*reader
	name     string
	source   *source
	text     io.Reader
	start    uint64 // the source's offset at the input's first byte
	backfill bool

	carry []byte // read, but not yet cut; it begins at the source's mark
	// Each of these says that the text at the mark may have to be stepped over.
	resumed    bool // the end of a line that was sent without one
	inHole     bool // the NULs before a writer's old position in a truncated file
	discarding bool // the rest of a line that is too long

	sentAny, warned bool
}

// drain sends the text up to its end, or up to an error such as input.ErrCaughtUp.
func (f *feed) drain(ctx context.Context) error {
	for {
		switch err := f.step(); {
		case errors.Is(err, io.EOF):
			f.files.Add(1)
			return nil
		case err != nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
	}
}

// step reads until a chunk is full or the text gives an error, and adds what can
// be cut off. Only at io.EOF is that an unfinished line.
func (f *feed) step() error {
	held := len(f.carry)
	room := f.batch().room(min(held+max(held, minRead), maxUncut), f.backfill)
	n, err := copy(room, f.carry), error(nil)
	for n < len(room) && err == nil {
		var read int
		read, err = f.text.Read(room[n:])
		n += read
	}
	ended := errors.Is(err, io.EOF)
	if refusal := f.cut(f.stepOver(room[:n], ended), ended); refusal != nil {
		err = refusal
	}
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, input.ErrCaughtUp) {
		return err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// finish sends the unfinished line of a text that will not go on.
func (f *feed) finish() {
	if len(f.carry) > 0 {
		room := f.batch().room(len(f.carry), f.backfill)
		_ = f.cut(f.stepOver(room[:copy(room, f.carry)], true), true) // a lenient feed refuses nothing
	}
}

func (f *feed) batch() *batch { return &f.batches[f.source.Lane] }

// cut sends the start of text, which is in the batch's room, and carries the rest.
func (f *feed) cut(text []byte, ended bool) error {
	end, open := len(text), false
	if !ended {
		end = linesEnd(text)
	}
	if end == 0 && len(text) >= f.out.chunkText/2 {
		end = f.grammar.Cut(text)
		open = end > 0
	}
	stuck := end == 0 && len(text) >= maxUncut
	if !f.lenient {
		checked := text[:end]
		if stuck {
			checked = text
		}
		if at, found := f.splitter.FindTooLong(checked); found || stuck {
			refusal := f.tooLong(at, found)
			f.send(text[:linesEnd(text[:min(at+1, len(text)-1)])], false)
			return refusal
		}
	}
	rest := text[end:]
	if stuck {
		rest = f.shed(text)
	}
	f.carry = append(f.carry[:0], rest...)
	f.send(text[:end], open)
	return nil
}

// linesEnd returns the length of the whole lines in text. A CR at its very end may yet get its LF.
func linesEnd(text []byte) int {
	end := len(text)
	if end > 0 && text[end-1] == '\r' {
		end--
	}
	for end > 0 && text[end-1] != '\n' && text[end-1] != '\r' {
		end--
	}
	return end
}

func (f *feed) tooLong(at int, found bool) error {
	position := humanize.Comma(int64(f.source.Offset-f.start) + int64(at) + 1)
	word, line := humanize.IBytes(words.MaxWord), humanize.Comma(words.MaxLine)
	switch {
	case f.grammar.WholeLines():
		return fmt.Errorf("the line at byte %s is longer than %s bytes, which --match, --skip and --field cannot take, or has a word longer than %s; split or remove it", position, line, word)
	case found:
		return fmt.Errorf("the word at byte %s is longer than %s; split or remove it, or check --encoding and the word rules", position, word)
	}
	return fmt.Errorf("the line at byte %s goes on for %s bytes with no place to divide it; split or remove it", position, line)
}

// shed steps over text that cannot be cut, and returns what is left of it. Of
// one long word it leaves enough for the mapper to count as too long.
func (f *feed) shed(text []byte) []byte {
	keep := len(text) - 2*words.MaxWord
	if at, found := f.splitter.FindTooLong(text); f.grammar.WholeLines() || !found || at > 0 {
		keep, f.discarding = len(text)-1, true
	}
	f.source.pass(text[:keep])
	return text[keep:]
}

// stepOver moves the mark past what must not be sent, and returns the rest of text, moved to its start.
func (f *feed) stepOver(text []byte, ended bool) []byte {
	skip, dropped := 0, false
	switch {
	case len(text) == 0:
	case f.inHole:
		skip = len(text) - len(bytes.TrimLeft(text, "\x00"))
		f.inHole = skip == len(text)
	case f.discarding:
		if skip, dropped = firstLine(text, ended); !dropped {
			skip = len(text) - 1
		}
		f.discarding = !dropped
	case f.resumed && (ended || string(text) != "\r"):
		skip, f.resumed = f.rejoin(text), false
	}
	if skip == 0 {
		return text
	}
	f.source.pass(text[:skip])
	if dropped {
		f.batch().add(record.Segment{End: f.source.Mark}, 1)
	}
	return text[:copy(text, text[skip:])]
}

// firstLine returns the length of text's first line with its end, if that is there.
func firstLine(text []byte, ended bool) (length int, whole bool) {
	at := bytes.IndexAny(text, "\r\n")
	switch {
	case at < 0 || text[at] == '\r' && at == len(text)-1:
		return len(text), ended
	case text[at] == '\r' && text[at+1] == '\n':
		return at + 2, true
	}
	return at + 1, true
}

// rejoin returns how much of text only ends the line before the mark.
func (f *feed) rejoin(text []byte) int {
	last, next := f.source.last, text[0]
	switch {
	case last == '\n' || last == '\r' && next != '\n':
	case next == '\n' || next == '\r':
		length, _ := firstLine(text, true)
		return length
	case !isSpace(last) && !isSpace(next) && f.grammar.Cut([]byte{last, next}) == 0:
		f.notify(f.name + ": its last line was unfinished when it was published, so a word may be counted as two; use --follow for files that are being written")
	}
	return 0
}

func isSpace(b byte) bool { return b <= unicode.MaxASCII && unicode.IsSpace(rune(b)) }

func (f *feed) send(text []byte, open bool) {
	if len(text) == 0 {
		return
	}
	f.checkEncoding(text)
	f.source.pass(text)
	f.batch().add(record.Segment{End: f.source.Mark, Length: len(text), Open: open}, 0)
	f.sentAny = true
}

func (f *feed) checkEncoding(text []byte) {
	var message string
	switch {
	case f.warned:
		return
	case bytes.IndexByte(text, 0) >= 0:
		message = " holds NUL bytes; if it is UTF-16 without a BOM, add --encoding utf-16le"
	case !utf8.Valid(text):
		message = " is not valid UTF-8, and its bad bytes count as U+FFFD; if it has another encoding, name it with --encoding"
	default:
		return
	}
	f.warned = true
	f.notify(f.name + message)
}
