package agents

import (
	"fmt"
	"slices"
	"strings"
)

// document is a settings file that can be changed without disturbing the rest of its text.
type document interface {
	// get returns a setting as it is written, or "".
	get(path []string) string
	// set writes what get returned. "" removes the setting.
	set(path []string, text string) error
	// add writes a value in the file's own style.
	add(path []string, value any) error
	// text returns an error if the changes have made the file invalid.
	text() (string, error)
}

type object = map[string]any

// setting is one of Belay's own keys in an agent's file.
type setting struct {
	path []string
	// value is nil for a setting that only has to be out of the way.
	value any
	// mark, if the setting contains it, shows that it is still Belay's, though the agent may have rewritten it.
	mark string
	// secret says that the user's own value may hold a key. It is then renamed in its file, and never copied.
	secret bool
	// optional leaves the user's own value, if there is one.
	optional bool
}

// asideSuffix ends the name of a setting that was renamed to make room.
const asideSuffix = "_BEFORE_BELAY"

// edit is a change that was made, with what it takes to undo it. It is a stored format.
type edit struct {
	Path []string `json:"path"`
	// Old and New are the setting's text, and empty where there is none.
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	Mark string `json:"mark,omitempty"`
	// Aside says that the old setting was renamed.
	Aside bool `json:"aside,omitempty"`
	// Parent marks an object that was missing or blank, and is again once the settings inside it are gone.
	Parent bool `json:"parent,omitempty"`
}

func (e edit) name() string { return strings.Join(e.Path, ".") }

func asidePath(path []string) []string {
	return append(slices.Clone(path[:len(path)-1]), path[len(path)-1]+asideSuffix)
}

func apply(doc document, settings []setting) (edits []edit, err error) {
	for _, s := range settings {
		e := edit{Path: s.path, Old: doc.get(s.path), Mark: s.mark}
		if s.optional && e.Old != "" || s.value == nil && e.Old == "" {
			continue
		}
		if file, isJSON := doc.(*jsonFile); isJSON {
			edits = append(edits, makeParents(file, s.path)...)
			if s.secret && e.Old != "" {
				if file.get(asidePath(s.path)) != "" {
					return nil, fmt.Errorf("it has both %s and %[1]s%s; remove the one that you do not need", e.name(), asideSuffix)
				}
				file.rename(s.path, s.path[len(s.path)-1]+asideSuffix)
				e.Old, e.Aside = "", true
			}
		}
		if s.value != nil {
			if err := doc.add(s.path, s.value); err != nil {
				return nil, err
			}
		}
		e.New = doc.get(s.path)
		edits = append(edits, e)
	}
	return edits, nil
}

func makeParents(file *jsonFile, path []string) (edits []edit) {
	for depth := range path {
		old := file.get(path[:depth])
		if old == "" {
			_ = file.set(path[:depth], "{}") // what stands in its way fails the setting too
		}
		if old == "" || isBlankObject(old) {
			edits = append(edits, edit{Path: path[:depth], Old: old, Parent: true})
		}
	}
	return edits
}

// inForce reports whether the setting is still what Belay made it.
func (e edit) inForce(doc document) bool {
	now := doc.get(e.Path)
	if e.Parent {
		return isBlankObject(now)
	}
	return strings.Trim(now, `'"`) == strings.Trim(e.New, `'"`) || e.Mark != "" && strings.Contains(now, e.Mark)
}

// revert undoes the edits that are in force, and returns the others that left the user's own value.
func revert(doc document, edits []edit) (undone, kept []edit, err error) {
	for _, e := range slices.Backward(edits) {
		removed := doc.get(e.Path) == ""
		if !e.inForce(doc) && (e.Parent || !removed) {
			kept = append(kept, e)
			continue
		}
		if removed && !e.Aside {
			continue
		}
		if err := doc.set(e.Path, e.Old); err != nil {
			return nil, nil, err
		}
		if file, isJSON := doc.(*jsonFile); isJSON && e.Aside {
			file.rename(asidePath(e.Path), e.Path[len(e.Path)-1])
		}
		undone = append(undone, e)
	}
	isParent := func(e edit) bool { return e.Parent }
	slices.Reverse(undone)
	return slices.DeleteFunc(undone, isParent), slices.DeleteFunc(kept, isParent), nil
}
