// Package markdown follows a model's text as it arrives, far enough to tell code from prose.
package markdown

import "strings"

// Cursor is a place in a text. Its zero value is the start.
type Cursor struct {
	// fence is the run that opened the block of code, and span the one that opened code within the line.
	fence, span run
	// current is a run that may yet grow.
	current run
	// closing says that the line so far would end the block.
	closing bool

	indent          int
	hasText, quoted bool
}

// run is a row of backticks or tildes.
type run struct {
	mark       byte
	length     int
	startsLine bool
}

const (
	shortestFence = 3
	codeIndent    = 4
)

// After is the place at the end of text.
func After(text string) Cursor {
	var c Cursor
	c.Advance(text)
	return c
}

// Advance moves past more text.
func (c *Cursor) Advance(text string) {
	for i := range len(text) {
		b := text[i]
		if c.current.length > 0 && b != c.current.mark {
			c.endRun()
		}
		switch {
		case b == '\n':
			c.endLine()
		case b == ' ' && !c.hasText:
			c.indent++
		case b == '\t' && !c.hasText:
			c.indent += codeIndent
		case b == ' ' || b == '\t' || b == '\r':
		case b == c.current.mark && c.current.length > 0:
			c.current.length++
		default:
			if b == '`' || b == '~' && !c.hasText {
				c.current = run{b, 1, !c.hasText}
			}
			c.quoted = c.quoted || b == '>' && !c.hasText
			c.hasText, c.closing = true, false
		}
	}
}

func (c *Cursor) endRun() {
	r := c.current
	c.current = run{}
	switch {
	case c.fence.length > 0:
		c.closing = r.startsLine && r.mark == c.fence.mark && r.length >= c.fence.length
	case c.span.length == 0 && (r.mark == '`' || r.length >= shortestFence):
		c.span = r
	case c.span.length == r.length:
		c.span = run{}
	}
}

// endLine takes a long run that its line left open for a fence, since models also open one after a sentence.
func (c *Cursor) endLine() {
	fence := c.fence
	if c.closing {
		fence = run{}
	}
	if c.span.length >= shortestFence {
		fence = c.span
	}
	*c = Cursor{fence: fence}
}

// Fence is the mark that opened the block of code which the place is in, or "".
func (c Cursor) Fence() string {
	c.Advance("\n")
	return strings.Repeat(string(c.fence.mark), c.fence.length)
}

// Quoted reports whether text that comes next is shown rather than said: in code of any kind, or in a block quotation.
func (c Cursor) Quoted() bool {
	c.Advance("x")
	return c.fence.length > 0 || c.span.length > 0 || c.quoted || c.indent >= codeIndent
}
