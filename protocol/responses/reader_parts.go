package responses

import (
	"strings"
	"unicode/utf8"

	"github.com/belay-llm/belay/protocol/internal/rawjson"
	"github.com/belay-llm/belay/protocol/internal/wire"
	"github.com/belay-llm/belay/protocol/llm"
)

// named finds the item that the current frame names, by id or else by index.
func (r *reader) named(id string) *item {
	if it := r.byID[id]; it != nil {
		return it
	}
	if index := r.Event.Get("output_index"); index.Kind() == rawjson.Number {
		return r.byIndex[index.Int()]
	}
	return nil
}

// locate finds the item of a kind that the current frame is about. Some
// servers send no index, and some a new id with every frame.
func (r *reader) locate(kind, id string) *item {
	if it := r.named(id); it != nil && it.kind == kind {
		return it
	}
	if last := r.latest[kind]; last != nil && !last.done &&
		(kind == messageItem || !r.Event.Get("output_index").Exists()) {
		return last
	}
	return nil
}

func (r *reader) readPart(kind *partKind, stage stage) {
	id := r.Event.Get("item_id").Str()
	it := r.locate(kind.item, id)
	if it != nil && it.done && stage > streaming {
		return
	}
	if it == nil || it.done {
		start, _ := rawjson.Parse(emptyItem(kind.item, id))
		it = r.adopt(start, true)
		r.emitItem(itemAdded, it)
	}
	if stage == added {
		r.readAddedPart(it, kind)
		return
	}
	p := r.partOf(it, kind, stage)
	switch stage {
	case streaming:
		if r.Event.Get("delta").Kind() != rawjson.String {
			return
		}
		text := r.Event.Get("delta").Str()
		r.passPart(it, p, stage)
		r.reportText(it, p, text)
		p.text.WriteString(text)
	case textDone:
		r.catchUp(it, p, r.Event, &r.Edit)
		r.passPart(it, p, stage)
	case done:
		part := r.Event.Get("part")
		sound := r.catchUp(it, p, part, &r.Edit)
		if sound && typeOf(part) == kind.name {
			p.closed = wire.OneLine(part.Raw())
			r.Kept.Rest += max(0, len(p.closed)-p.text.Len())
		}
		r.passPart(it, p, stage)
	}
}

func (r *reader) passPart(it *item, p *part, stage stage) {
	p.stage = max(p.stage, stage)
	r.SetIndex(p.kind.indexKey, p.index)
	r.passFor(it)
}

// readAddedPart turns any text that a part began with into a delta, since agents show only those.
func (r *reader) readAddedPart(it *item, kind *partKind) {
	p, start := it.addPart(kind), r.Event.Get("part")
	p.given = r.Event.Get(kind.indexKey).Int()
	r.Kept.Rest += overhead
	if typeOf(start) != kind.name || start.Get(kind.field).Raw() != `""` {
		var empty rawjson.Builder
		p.write(&empty)
		r.Edit.Set(r.Event, "part", empty.String())
	}
	r.passPart(it, p, added)
	r.supplyText(it, p, start.Get(kind.field).Str())
}

// partOf finds the part that the current frame is about, and opens one if the provider did not.
func (r *reader) partOf(it *item, kind *partKind, stage stage) *part {
	index, parts := r.Event.Get(kind.indexKey), *it.parts(kind)
	for _, at := range []int{len(parts) - 1, index.Int()} {
		if at < 0 || at >= len(parts) {
			continue
		}
		p := parts[at]
		if p.kind == kind && (p.given == index.Int() || !index.Exists()) && (stage > streaming || p.stage < textDone) {
			return p
		}
	}
	p := r.openPart(it, kind)
	p.given = index.Int()
	r.Kept.Rest += overhead
	return p
}

// reportText comes before the text is added to the part.
func (r *reader) reportText(it *item, p *part, text string) {
	if text == "" {
		return
	}
	r.Kept.Rest += len(text)
	event := llm.Event{Kind: p.kind.event, Text: text, Name: it.phase}
	switch {
	case event.Kind == llm.Thinking && p.index > 0 && p.text.Len() == 0:
		event.Text = paragraph + text
	case event.Kind == llm.Text && r.speaker != nil && r.speaker != it && it.phase != "":
		event.Text, event.ID = paragraph+text, it.id
	}
	if event.Kind == llm.Text {
		r.speaker = it
	}
	r.Emit(event)
}

func (r *reader) supplyText(it *item, p *part, text string) {
	if text != "" {
		r.emitText(p.kind.delta, it, p, "delta", text)
		r.reportText(it, p, text)
		p.text.WriteString(text)
	}
}

// catchUp streams the text that came only in holder, the part's final form. It
// reports whether holder is sound, and mends one that has lost its text.
func (r *reader) catchUp(it *item, p *part, holder rawjson.Value, edit *rawjson.Editor) (sound bool) {
	final := holder.Get(p.kind.field)
	if final.Str() == "" && (p.text.Len() > 0 || !final.Present()) {
		edit.Set(holder, p.kind.field, rawjson.Quote(p.text.String()))
		return false
	}
	if rest, ok := strings.CutPrefix(final.Str(), p.text.String()); ok {
		r.supplyText(it, p, rest)
	}
	return true
}

// absorbParts streams the text that came only in a list of the item's final form.
func (r *reader) absorbParts(it *item, final rawjson.Value, list string, edit *rawjson.Editor) {
	streamed := it.content
	if list == "summary" {
		streamed = it.summary
	}
	sent, whole := textOfParts(streamed), textOf(final.Get(list))
	had, has := len(sent), len(whole)
	if has == 0 && had > 0 {
		edit.Set(final, list, listOf(streamed))
	}
	// Not every longer text has more at its end: llama.cpp puts a prefill before it, in the final form only.
	if has <= had || !strings.HasPrefix(whole, sent) {
		return
	}
	// Skipping by length rather than by part is right however the final form divides the text.
	for i, holder := range final.Get(list).Items() {
		kind := kindOfPart(it, list, holder)
		text := holder.Get(kind.field).Str()
		skip := min(had, len(text))
		had -= skip
		if skip == len(text) || !utf8.RuneStart(text[skip]) {
			continue
		}
		if i < len(streamed) && streamed[i].kind == kind && streamed[i].stage < textDone {
			r.supplyText(it, streamed[i], text[skip:])
		} else {
			r.supplyText(it, r.openPart(it, kind), text[skip:])
		}
	}
	r.closeParts(it)
}

// textOfParts is the text that has been streamed.
func textOfParts(parts []*part) string {
	var text strings.Builder
	for _, p := range parts {
		text.WriteString(p.text.String())
	}
	return text.String()
}

// textOf is the text of a list of parts in their final form.
func textOf(parts rawjson.Value) string {
	var text strings.Builder
	for _, part := range parts.Items() {
		text.WriteString(part.Get("text").Str() + part.Get("refusal").Str())
	}
	return text.String()
}

func kindOfPart(it *item, list string, holder rawjson.Value) *partKind {
	switch {
	case list == "summary":
		return summaryText
	case it.kind == reasoningItem:
		return reasoningText
	case typeOf(holder) == refusal.name:
		return refusal
	}
	return outputText
}
