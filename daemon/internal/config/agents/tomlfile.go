package agents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFile edits TOML as text. A path of one name is a string at the top; a longer one is a table, with its header.
type tomlFile struct{ content, newline string }

func parseTOML(text string) (document, error) {
	f := &tomlFile{text, newlineOf(text)}
	_, err := f.text()
	return f, err
}

func (f *tomlFile) text() (string, error) {
	err := toml.Unmarshal([]byte(f.content), new(map[string]any))
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return f.content, err
}

// statement is a header, a key with its value, or a comment on a line of its own.
type statement struct {
	kind unstable.Kind
	// key is the whole path, the table's included.
	key []string
	// start and end take in its lines, but for the last line's ending.
	start, end int
	value      unstable.Range
}

func (f *tomlFile) statements() (all []statement) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(f.content))
	var table []string
	for parser.NextExpression() {
		node := parser.Expression()
		s, at := statement{kind: node.Kind}, node.Raw.Offset
		if node.Kind != unstable.Comment {
			for names := node.Key(); names.Next(); {
				s.key, at = append(s.key, string(names.Node().Data)), names.Node().Raw.Offset
			}
		}
		switch node.Kind {
		case unstable.KeyValue:
			s.key, s.value = slices.Concat(table, s.key), node.Value().Raw
		case unstable.Table, unstable.ArrayTable:
			table = s.key
		}
		s.start = strings.LastIndex(f.content[:at], "\n") + 1
		all = append(all, s)
	}
	next := len(f.content)
	for i := range slices.Backward(all) {
		all[i].end = f.lineEnd(len(strings.TrimRight(f.content[:next], blanks)))
		next = all[i].start
	}
	return all
}

func (f *tomlFile) lineEnd(at int) int {
	return at + strings.IndexAny(f.content[at:]+"\n", "\r\n")
}

// find returns where a string's value lies, or a table with those inside it that follow.
func (f *tomlFile) find(path []string) (start, end int, found bool) {
	for _, s := range f.statements() {
		inside := len(s.key) >= len(path) && slices.Equal(s.key[:len(path)], path)
		switch {
		case inside && len(path) == 1:
			return int(s.value.Offset), int(s.value.Offset + s.value.Length), s.value.Length > 0
		case inside && found:
			end = s.end
		case inside && s.kind == unstable.Table:
			start, end, found = s.start, s.end, true
		case found && s.kind != unstable.Comment:
			return start, end, true
		}
	}
	return start, end, found
}

func (f *tomlFile) get(path []string) string {
	start, end, _ := f.find(path)
	return f.content[start:end]
}

func (f *tomlFile) add(path []string, value any) error {
	for _, name := range slices.Backward(path) {
		value = object{name: value}
	}
	encoded, err := toml.Marshal(value)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(string(encoded))
	if len(path) == 1 {
		text = strings.TrimPrefix(text, path[0]+" = ")
	} else {
		text = text[max(0, strings.Index(text, "["+strings.Join(path, ".")+"]")):] // the outer tables may exist already
	}
	return f.set(path, strings.ReplaceAll(text, "\n", f.newline))
}

func (f *tomlFile) set(path []string, text string) error {
	start, end, found := f.find(path)
	before, after, newline := f.content[:start], f.content[end:], f.newline
	switch {
	case found && text != "":
		f.content = before + text + after
	case found && len(path) == 1:
		f.content = before[:strings.LastIndex(before, "\n")+1] + strings.TrimPrefix(f.content[f.lineEnd(end):], newline)
	case found && strings.HasSuffix(before, newline+newline):
		f.content = strings.TrimSuffix(before, newline+newline) + after
	case found:
		f.content = before + strings.TrimPrefix(after, newline)
	case text == "":
	case len(path) == 1:
		at := 0
		if strings.HasPrefix(f.content, "#:") { // a directive to editors must stay first
			at = strings.Index(f.content, "\n") + 1
		}
		f.content = f.content[:at] + path[0] + " = " + text + newline + f.content[at:]
	default:
		body := strings.TrimSuffix(f.content, newline)
		f.content = body + newline + newline + text + f.content[len(body):]
	}
	return nil
}
