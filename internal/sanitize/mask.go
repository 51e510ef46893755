package sanitize

import (
	"encoding/base64"
	"regexp"
	"strings"
)

const (
	maskMark = "***"
	// minMaskedRun is the length from which a part of a value is masked wherever it appears.
	minMaskedRun = 8
	// minMaskedWord is the length from which a word of a long value is masked where it stands alone. Shorter ones, such as "to",
	// say nothing about the value, and the message needs them.
	minMaskedWord = 4
)

// wordOrEscape matches escapes too, so that the n of \n does not count as a part of the next word.
var wordOrEscape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\[nrt]|[\pL\pN_-]+`)

// Mask returns another program's message without some secrets. The program may first split, escape, encode or shorten one, so
// their parts are masked as well as the whole.
func Mask(text string, secrets []string) string {
	var all strings.Builder
	words := map[string]bool{}
	for _, secret := range secrets {
		for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
			all.WriteString(form + "\x00")
			for _, word := range wordOrEscape.FindAllString(form, -1) {
				words[word] = words[word] || len(word) >= minMaskedWord || len(form) < minMaskedRun
			}
		}
	}

	hidden := make([]bool, len(text))
	hide := func(start, end int) {
		for i := start; i < end; i++ {
			hidden[i] = true
		}
	}
	for start := 0; start+minMaskedRun <= len(text); start++ {
		if strings.Contains(all.String(), text[start:start+minMaskedRun]) {
			hide(start, start+minMaskedRun)
		}
	}
	for _, word := range wordOrEscape.FindAllStringIndex(text, -1) {
		if words[text[word[0]:word[1]]] {
			hide(word[0], word[1])
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(maskMark)
		}
	}
	return masked.String()
}
