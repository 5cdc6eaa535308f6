package display

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// JSONWriter escapes what JSON allows in a string but a terminal obeys: the
// upper control characters and direction overrides. The values stay the same.
// Each write must be whole characters, as a json.Encoder's are.
type JSONWriter struct{ To io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	if _, err := w.To.Write(escaped); err != nil {
		return 0, err
	}
	return len(text), nil
}
