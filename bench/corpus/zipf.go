package corpus

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"unicode"
)

// CommonWord is the most frequent Cyrillic word of Scripts.
const CommonWord = "щёлочь"

const (
	wordsPerScript = 150_000
	longWords      = 1_000_000
)

// A script is a range of letters, and the length in letters of its longest words.
type script struct {
	first, last rune
	longest     int
}

var (
	latin    = script{'a', 'z', 10}
	nonLatin = []script{
		{'а', 'я', 12},      // Cyrillic
		{'α', 'ω', 12},      // Greek
		{0x0627, 0x063A, 9}, // Arabic
		{0x0915, 0x0939, 7}, // Devanagari
		{0xAC00, 0xB3FF, 4}, // Hangul
		{0x4E00, 0x59FF, 3}, // Han
	}
)

// vocabulary invents n words by falling frequency. As in a real language, the frequent ones are short.
func (s script) vocabulary(r *rand.Rand, n int) []string {
	words := make([]string, n)
	for rank := range words {
		letters := make([]rune, 2+r.IntN(min(1+bits.Len(uint(rank))/2, s.longest-1)))
		for i := range letters {
			letters[i] = s.first + r.Int32N(s.last-s.first+1)
		}
		words[rank] = string(letters)
	}
	return words
}

// scripts makes one capitalised sentence a line, each in one script, from words with Zipf's distribution.
func scripts() (func() []byte, error) {
	r := seeded()
	var languages [][]string
	for _, s := range nonLatin {
		languages = append(languages, s.vocabulary(r, wordsPerScript))
	}
	languages[0][0] = CommonWord
	ranks := rand.NewZipf(r, 1.1, 2, wordsPerScript-1)
	return func() []byte {
		words := languages[r.IntN(len(languages))]
		first := []rune(words[ranks.Uint64()])
		first[0] = unicode.ToUpper(first[0])
		line := []byte(string(first))
		for range 4 + r.IntN(14) {
			if r.IntN(12) == 0 {
				line = append(line, ',')
			}
			line = append(append(line, ' '), words[ranks.Uint64()]...)
		}
		return append(line, ".\n"...)
	}, nil
}

// long makes lines of three URLs or paths, with Zipf's distribution and long shared prefixes.
func long() (func() []byte, error) {
	r := seeded()
	names := latin.vocabulary(r, 5000)
	prefixes := []string{"https://www.example.com", "https://static.cdn.example.org/assets", "/var/lib/containers/storage/overlay", "/home/build/workspace/src"}
	words := make([]string, longWords)
	for i := range words {
		word := pick(r, prefixes)
		for range 2 + r.IntN(7) {
			word += "/" + pick(r, names)
		}
		words[i] = fmt.Sprintf("%s-%x%s", word, r.Uint32(), pick(r, []string{".html", ".json", ".tar.gz", "?page=2&sort=newest"}))
	}
	ranks := rand.NewZipf(r, 1.05, 8, longWords-1)
	return func() []byte {
		return fmt.Appendf(nil, "%s %s %s\n", words[ranks.Uint64()], words[ranks.Uint64()], words[ranks.Uint64()])
	}, nil
}
