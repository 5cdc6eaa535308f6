package rawjson

import "strconv"

// Builder appends JSON to Buf and places the commas:
//
//	b.Open('{').Key("n").Int(1).Key("list").Open('[').Str("a").Close(']').Close('}')
//
// Buf may start with other text that ends in a space or a line break, such as "data: ".
type Builder struct{ Buf []byte }

func (b *Builder) comma() {
	if len(b.Buf) == 0 {
		return
	}
	switch b.Buf[len(b.Buf)-1] {
	case '{', '[', ':', ',', ' ', '\n':
	default:
		b.Buf = append(b.Buf, ',')
	}
}

// Open starts an object or an array.
func (b *Builder) Open(bracket byte) *Builder {
	b.comma()
	b.Buf = append(b.Buf, bracket)
	return b
}

// Close ends one.
func (b *Builder) Close(bracket byte) *Builder {
	b.Buf = append(b.Buf, bracket)
	return b
}

// Key starts a field.
func (b *Builder) Key(name string) *Builder {
	b.comma()
	b.Buf = append(AppendString(b.Buf, name), ':')
	return b
}

// Str writes text as a string.
func (b *Builder) Str(text string) *Builder {
	b.comma()
	b.Buf = AppendString(b.Buf, text)
	return b
}

// StrOrNull writes null in place of empty text.
func (b *Builder) StrOrNull(text string) *Builder {
	if text == "" {
		return b.Raw("null")
	}
	return b.Str(text)
}

// Raw writes JSON as it is: a value, several, or whole fields, with no white space at the end.
func (b *Builder) Raw(json string) *Builder {
	b.comma()
	b.Buf = append(b.Buf, json...)
	return b
}

// Int writes a whole number.
func (b *Builder) Int(n int) *Builder {
	b.comma()
	b.Buf = strconv.AppendInt(b.Buf, int64(n), 10)
	return b
}

// Float writes a finite number.
func (b *Builder) Float(f float64) *Builder {
	b.comma()
	b.Buf = strconv.AppendFloat(b.Buf, f, 'g', -1, 64)
	return b
}

// Bool writes true or false.
func (b *Builder) Bool(truth bool) *Builder { return b.Raw(strconv.FormatBool(truth)) }

// String is a copy of what was written.
func (b *Builder) String() string { return string(b.Buf) }

// Quote is text as a string literal.
func Quote(text string) string { return string(AppendString(nil, text)) }
