package classify

import (
	"cmp"
	"html"
	"strings"
)

func isMarkup(text string) bool {
	start := strings.ToLower(text[:min(len(text), 16)])
	for _, tag := range []string{"<!", "<?xml", "<html", "<head", "<body", "<title", "<h1", "<div", "<script", "<meta", "<center", "<p>", "<a ", "<br", "<error"} {
		if strings.HasPrefix(start, tag) {
			return true
		}
	}
	return false
}

// pageText is a page's title, or else the start of what a reader would see on it.
// The x/net/html tokenizer would be exact, but is large for the sake of one line.
func pageText(page string) string {
	var title string
	var visible strings.Builder
	for page != "" && title == "" && visible.Len() < 8*maxExcerpt {
		text, rest, _ := strings.Cut(page, "<")
		if text = strings.TrimSpace(text); text != "" {
			visible.WriteString(text + " ")
		}
		var tag string
		tag, page, _ = strings.Cut(rest, ">")
		switch name, _, _ := strings.Cut(tag, " "); strings.ToLower(name) {
		case "title":
			title, page, _ = strings.Cut(page, "</"+name+">")
			title = strings.TrimSpace(title)
		case "script", "style":
			_, page, _ = strings.Cut(page, "</"+name+">")
		}
	}
	text := html.UnescapeString(clip(cmp.Or(title, visible.String()), 8*maxExcerpt))
	return clip(strings.Join(strings.Fields(text), " "), maxExcerpt)
}
