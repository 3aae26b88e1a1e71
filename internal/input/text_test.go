package input

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryCutOfAnArchiveIsAnError(t *testing.T) {
	const text = "hello archive\n"
	pack := func(open func(io.Writer) (io.WriteCloser, error)) []byte {
		var packed bytes.Buffer
		w, err := open(&packed)
		check(t, err)
		_, err = io.WriteString(w, text)
		check(t, errors.Join(err, w.Close()))
		return packed.Bytes()
	}
	bzipped, err := os.ReadFile("testdata/hello.bz2")
	check(t, err)
	for name, packed := range map[string][]byte{
		"a.gz":  pack(func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }),
		"a.zst": pack(func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }),
		"a.XZ":  pack(func(w io.Writer) (io.WriteCloser, error) { return xz.WriterConfig{DictCap: 4096}.NewWriter(w) }),
		"a.bz2": bzipped,
	} {
		twice := bytes.Repeat(packed, 2)
		for size := range len(twice) + 1 {
			got, err := io.ReadAll(Text(name, bytes.NewReader(twice[:size]), Encoding{}))
			whole := size > 0 && size%len(packed) == 0
			if whole != (err == nil) || whole && string(got) != strings.Repeat(text, size/len(packed)) {
				t.Errorf("%s, %d bytes of twice %d: %q, %v", name, size, len(packed), got, err)
			}
		}
	}
}

func TestDecoding(t *testing.T) {
	const many = decodeBuffer
	for _, c := range []struct{ encoding, raw, want string }{
		{"", "", ""},
		{"", "a\xffb", "a\xffb"},
		{"utf-8", "\xef", "\xef"},
		{"", "\ufeffa\xff\ufeff", "a\xff\ufeff"},
		{"", "\xfe\xff\xd8\x3d\xde\x00", "😀"},
		{"", "\xff\xfe" + strings.Repeat("\xac\x20", many), strings.Repeat("€", many)},
		{"", "\xff\xfea\x00b", "a\ufffd"},
		{"latin1", "\xef\xe9", "ïé"},
		{"latin1", "\ufeffé", "é"},
		{"windows-1252", strings.Repeat("\x80", many), strings.Repeat("€", many)},
		{"shift_jis", "\x93\xfa\x96\x7b", "日本"},
	} {
		enc, err := ParseEncoding(c.encoding)
		check(t, err)
		for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.OneByteReader, iotest.DataErrReader} {
			got, err := io.ReadAll(Text("", wrap(strings.NewReader(c.raw)), enc))
			if err != nil || string(got) != c.want {
				t.Errorf("%q as %q: %.20q, %v", c.raw[:min(len(c.raw), 20)], c.encoding, got, err)
			}
		}
	}
}

func TestGrowingSeesATruncationThatWasOutgrown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	check(t, os.WriteFile(path, []byte("old\n"), 0o600))
	file, err := OpenRegular(path)
	check(t, err)
	defer func() { _ = file.Close() }()
	growing := NewGrowing(t.Context(), file)
	for _, step := range []struct {
		content, want string
		err           error
	}{
		{"old\n", "old\n", ErrCaughtUp},
		{"old\nmore\n", "more\n", ErrCaughtUp},
		{"old\n", "", ErrTruncated},
		{"new\nmore\nand longer\n", "", ErrTruncated},
	} {
		check(t, os.WriteFile(path, []byte(step.content), 0o600))
		if got, err := io.ReadAll(growing); string(got) != step.want || !errors.Is(err, step.err) {
			t.Errorf("with %q: read %q, %v", step.content, got, err)
		}
	}
}
