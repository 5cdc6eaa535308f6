package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const blanks = " \t\r\n"

// jsonFile is JSON that may have comments. Removing a member that was added gives back the same bytes.
type jsonFile struct {
	root hujson.Value
	// indent is one level's, and "" in a file that is all on one line.
	newline, indent string
}

func parseJSON(text string) (document, error) {
	if isBlank(text) {
		text = "{}" + newlineOf(text)
	} else if onlyComments(text) {
		text = strings.TrimRight(text, blanks) + newlineOf(text) + "{}" + newlineOf(text)
	}
	root, err := hujson.Parse([]byte(text + "\n")) // hujson takes no comment that the file ends in
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root.AfterExtra = root.AfterExtra[:len(root.AfterExtra)-1]
	top, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it is not a JSON object")
	}
	f := &jsonFile{root: root, newline: newlineOf(text), indent: "  "}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		_, lastLine, _ := strings.Cut(before[max(0, strings.LastIndex(before, "\n")):], "\n")
		f.indent = lastLine[:len(lastLine)-len(strings.TrimLeft(lastLine, blanks))]
	}
	return f, nil
}

func (f *jsonFile) text() (string, error) { return string(f.root.Pack()), nil }

// find returns the object that holds, or would hold, the last name of path, and its index there or -1.
func (f *jsonFile) find(path []string) (parent *hujson.Object, index int) {
	value := &f.root
	for _, name := range path {
		if value == nil {
			return nil, -1
		}
		parent, _ = value.Value.(*hujson.Object)
		if parent == nil {
			return nil, -1
		}
		value, index = nil, -1
		for i, member := range parent.Members { // of two with one name, agents read the last
			if member.Name.Value.(hujson.Literal).String() == name {
				value, index = &parent.Members[i].Value, i
			}
		}
	}
	return parent, index
}

func (f *jsonFile) value(path []string) *hujson.Value {
	if len(path) == 0 {
		return &f.root
	}
	if parent, i := f.find(path); i >= 0 {
		return &parent.Members[i].Value
	}
	return nil
}

func (f *jsonFile) get(path []string) string {
	if value := f.value(path); value != nil {
		return string(hujson.Value{Value: value.Value}.Pack())
	}
	return ""
}

func (f *jsonFile) add(path []string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(f.indent, len(path)), f.indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return f.set(path, strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", f.newline))
}

func (f *jsonFile) set(path []string, text string) error {
	if text == "" {
		f.remove(path)
		return nil
	}
	parsed, err := hujson.Parse([]byte(text))
	if err != nil {
		return err
	}
	if existing := f.value(path); existing != nil {
		existing.Value = parsed.Value
		return nil
	}
	parent, _ := f.find(path)
	if parent == nil {
		return fmt.Errorf("%s is not an object", strings.Join(path[:len(path)-1], "."))
	}
	f.appendMember(parent, path, parsed.Value)
	return nil
}

func (f *jsonFile) appendMember(parent *hujson.Object, path []string, value hujson.ValueTrimmed) {
	// Comments at the object's end stay with what they follow.
	comments := strings.TrimRight(string(parent.AfterExtra), blanks)
	end := string(parent.AfterExtra[len(comments):])
	lead := " "
	if f.indent != "" || strings.Contains(end, "\n") {
		lead = f.newline + strings.Repeat(f.indent, len(path))
	}
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: []byte(comments + lead), Value: hujson.String(path[len(path)-1])},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	}
	if n := len(parent.Members); n > 0 && parent.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = []byte{} // hujson's mark of a trailing comma
	} else if n == 0 && comments == "" && !strings.Contains(end, "\n") {
		end = strings.TrimSuffix(lead, f.indent)
	}
	parent.Members, parent.AfterExtra = append(parent.Members, member), []byte(end)
}

func (f *jsonFile) remove(path []string) {
	parent, i := f.find(path)
	if i < 0 {
		return
	}
	gone := parent.Members[i]
	parent.Members = slices.Delete(parent.Members, i, i+1)
	next := &parent.AfterExtra
	if i < len(parent.Members) {
		next = &parent.Members[i].Name.BeforeExtra
	} else if i > 0 {
		// The new last member has a trailing comma only if the old one had.
		last := &parent.Members[i-1].Value
		if gone.Value.AfterExtra == nil {
			gone.Name.BeforeExtra, last.AfterExtra = slices.Concat(last.AfterExtra, gone.Name.BeforeExtra), nil
		} else if last.AfterExtra == nil {
			last.AfterExtra = []byte{}
		}
	}
	comments := strings.TrimRight(string(gone.Name.BeforeExtra), blanks)
	if comments != "" && !strings.HasSuffix(comments, "*/") && !bytes.Contains(*next, []byte("\n")) {
		comments += f.newline // or the comment would take in what follows
	}
	*next = append([]byte(comments), *next...)
}

func (f *jsonFile) rename(path []string, name string) {
	if parent, i := f.find(path); i >= 0 {
		parent.Members[i].Name.Value = hujson.String(name)
	}
}

func isBlank(text string) bool { return strings.Trim(text, blanks+byteOrderMark) == "" }

// onlyComments reports whether JSON has no value.
func onlyComments(text string) bool {
	return hujson.Extra(strings.TrimPrefix(text, byteOrderMark) + "\n").IsValid()
}

// isBlankObject reports whether text is an object with nothing in it, not even a comment.
func isBlankObject(text string) bool { return squeezed(text) == "{}" }

func squeezed(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, byteOrderMark)), "")
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
