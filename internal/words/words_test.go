package words

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestExamples(t *testing.T) {
	text, logs, ips := Rules{Words: Text}, Rules{Words: Logs}, Rules{Words: Logs, KeepIPs: true}
	for _, c := range []struct {
		rules      Rules
		line, want string // want is the words, each followed by |
	}{
		{Rules{}, "a b\tc\fd\re\r\n  A a, \"a\"", `a|b|c|d|e|A|a,|"a"|`},
		{Rules{}, "no\u00A0break vertical\vtab voilà", "no\u00A0break|vertical\vtab|voilà|"},
		{Rules{}, "caf\xe9 cut\xe2\x82 two\xff\xfebad", "caf�|cut�|two��bad|"},
		// What Java 17 decodes these to.
		{Rules{}, "\xed\xa0\x80 \xed\xa0A \xe0\x80\x80 \xc0\x80 \xf0\x9f\x98 \xf4\x90\x80\x80 \xed\xa0\xc3", "�|�A|���|��|�|����|��|"},
		{Rules{Delimiter: " ", KeepEmpty: true}, " hello  me \n\n   \na\tb c\r\nd\re", "|hello||me||a\tb|c|d|e|"},
		{Rules{Delimiter: " ", KeepEmpty: true}, "", "|"},
		{Rules{Delimiter: "\t", KeepEmpty: true}, "two words\t\tx\t\r\n", "two words||x|"},
		{Rules{Delimiter: ",、"}, "a,,b c、d", "a|b c|d|"},
		{Rules{Delimiter: "X", Lower: true}, "AXBxC", "a|bxc|"},
		{Rules{Lower: true}, "Hello ÉTÉ İzmir Ⱥ ПРИВЕТ Straße ΟΔΟΣ", "hello|été|izmir|ⱥ|привет|straße|οδοσ|"},

		{text, "café cafe\u0301 CAFÉ", "café|café|café|"},
		{text, "no\u00A0break narrow\u202Fone", "no|break|narrow|one|"},
		{text, "हिन्दी q\u0323\u0307x", "हिन्दी|q\u0323\u0307x|"},
		{text, "İzmir izmir I\u0307zmir", "izmir|izmir|izmir|"},
		{text, "“Don't,” don’t 'quote'", "don't|don't|quote|"},
		{text, "Straße STRASSE οδός ΟΔΌΣ", "strasse|strasse|οδόσ|οδόσ|"},
		{text, "e-mail U.S.A. 3.14 1,000 a,b user_id __ 😀 co\u00ADop", "e|mail|u.s.a|3.14|1,000|a|b|user_id|coop|"},
		{text, "我爱北京。東京のタワーへ 한국어", "我|爱|北|京|東|京|の|タワー|へ|한국어|"},

		{logs, "\x1b[31mfail\x1b[0m fail \x1b[1;32mOK\x1b(B\x1b[m", "fail|fail|ok|"},
		{logs, "Dec 10 06:55:46 LabSZ sshd[24200]: Failed password from 173.234.31.186 port 38926 ssh2",
			"labsz|sshd|failed|password|from|port|ssh2|"},
		{logs, "utf8 k8s x509 sha256 p99 user_id x86_64 E11000 7f3a9c deadbeef a", "utf8|k8s|x509|sha256|p99|user_id|"},
		{logs, "status=404 600 099 200ms 1.200 200.5 12:30:45,123 ended 503.", "status|404|ended|503|"},
		{logs, "web-7d9f8b6c5-xkcdq read-only job_facade1a-bcde-4bcd-abcd-abcdefabcdef", "web|read|only|"},
		{logs, "“Ошибка” — нет…", "ошибка|нет|"},
		{logs, "std::vector Add::face [fe80::a:bcde]:8080 ::1:443", "std|vector|add|face|"},
		{ips, "from 10.0.0.1:443,10.0.0.2/24 1.2.3.4.5 1.2.3.256", "from|10.0.0.1|10.0.0.2|"},
		{ips, "1.2.3.4,2001:db8::1,2001:db8::2/128 [::1]:443", "1.2.3.4|2001:db8::1|2001:db8::2|::1|"},
		{ips, "2001:DB8::ff00:42 ::1 ::ffff:192.0.2.1:443 aa:bb:cc:dd:ee:ff", "2001:db8::ff00:42|::1|::ffff:192.0.2.1|"},

		{Rules{Match: "ERROR|WARN", Lower: true}, "ERROR a\nerror b\nWARN c", "error|a|warn|c|"},
		{Rules{Skip: `[.,]`}, "a.b, c.", "ab|c|"},
		{Rules{Match: `"level":"error"`, Fields: []string{"msg"}, Skip: `^\w+:`, Words: Logs, StopWords: []string{"The"}},
			`{"level":"error","msg":"db: The disk failed"}` + "\n" + `{"level":"info","msg":"fine"}`, "disk|failed|"},
		{Rules{Words: Text, StopWords: ParseStopWords([]byte("\uFEFFThe\r\n\r\n  DON’T \r\ne-mail"))},
			"the cat don't mail them", "cat|them|"},
	} {
		var got string
		for _, word := range mustCompile(t, c.rules).Words([]byte(c.line)) {
			got += word + "|"
		}
		if got != c.want {
			t.Errorf("%v on %q:\n got %q\nwant %q", c.rules, c.line, got, c.want)
		}
	}
}

func TestCountersAndLines(t *testing.T) {
	g := mustCompile(t, Rules{Match: "you", Counters: []Counter{{"Sensitive.hello", "hello"}}})
	for text, want := range map[string]outcome{
		"hello you\r\nhello me\n": {Tally{Lines: 2, Unmatched: 1, Counters: []uint64{2}}, []string{"hello", "you"}},
		"hello\rsay hello":        {Tally{Lines: 2, Unmatched: 2, Counters: []uint64{2}}, nil},
		"":                        {Tally{Counters: []uint64{0}}, nil},
	} {
		got := split(t, g, text)
		if !got.equal(want) {
			t.Errorf("%q gave %+v, want %+v", text, got, want)
		}
		got.Reset()
		if empty := (outcome{Tally{Counters: []uint64{0}}, got.words}); !got.equal(empty) {
			t.Errorf("Reset left %+v", got.Tally)
		}
	}
}

func TestRandomNoiseAddsNoLogWords(t *testing.T) {
	logs, ips := mustCompile(t, Rules{Words: Logs}), mustCompile(t, Rules{Words: Logs, KeepIPs: true})
	random := rand.New(rand.NewPCG(6, 6))
	for range 3000 {
		// Zeros make short and elided groups; 0xAA makes groups of letters alone.
		var id [16]byte
		for i := range id {
			id[i] = [...]byte{0, 0, 0xAA | byte(random.Uint32()), byte(random.Uint32())}[random.IntN(4)]
		}
		id[0] |= 0x10
		id[1] &^= 0x08
		when := time.Unix(random.Int64N(1<<32), random.Int64N(1e9)).UTC()
		v4, v6 := netip.AddrFrom4([4]byte(id[:4])).String(), netip.AddrFrom16(id).String()
		mac := net.HardwareAddr(id[2:8]).String()
		line := strings.Join([]string{
			fmt.Sprintf("%x-%x-%x-%x-%x", id[12:], id[4:6], id[6:8], id[8:10], id[10:]),
			when.Format(time.RFC3339Nano), when.Format(time.RFC1123), when.Format(time.StampMilli),
			when.Format("[02/Jan/2006:15:04:05 -0700]"), mac, strings.ReplaceAll(mac, ":", "-"), v4 + ":443", v6,
		}, " ")
		if got := logs.Words([]byte(line)); got != nil {
			t.Fatalf("%q gave %q", line, got)
		}
		if got := ips.Words([]byte(line)); !slices.Equal(got, []string{v4, v6}) {
			t.Fatalf("%q with --keep-ips gave %q", line, got)
		}
	}
}

func TestLowerLooksUpEveryCasedCharacter(t *testing.T) {
	for r := rune(0x80); r <= unicode.MaxRune; r++ {
		if unicode.ToLower(r) != r && !lowerCase.leads.Has(string(r)[0]) {
			t.Fatalf("%U has a lower case, but its first byte is skipped", r)
		}
	}
}

func TestFoldingIsStableAndBounded(t *testing.T) {
	g := mustCompile(t, Rules{Words: Text})
	for r := rune(0x80); r < 0x20000; r++ {
		once := g.NormalizePrefix(string(r))
		if twice := g.NormalizePrefix(once); twice != once || len(once) > 3*len(string(r)) {
			t.Errorf("%U folds to %+q, and then to %+q", r, once, twice)
		}
	}
}
