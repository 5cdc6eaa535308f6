package launch

import (
	"bufio"
	"encoding/json"
	"io"
	"os"

	"github.com/tidwall/gjson"
)

// transcript is the part of a session's record that one run has added.
type transcript struct {
	Session, Path string
	From          int64
}

func (f hookFolder) noteTranscript(in hookInput) error {
	noted := transcript{Session: in.Session, Path: in.Transcript}
	if info, err := os.Stat(in.Transcript); err == nil {
		noted.From = info.Size()
	}
	return f.writeJSON(transcriptFile, noted)
}

// recoverLimit does what the StopFailure hook would have. A headless Claude Code kills that hook
// some 10 ms after starting it, which on a busy machine is too soon.
func (f hookFolder) recoverLimit() error {
	var noted transcript
	if json.Unmarshal([]byte(f.read(transcriptFile)), &noted) != nil {
		return nil //nolint:nilerr // the session never began
	}
	last := noted.lastAnswer()
	failure := hookInput{
		Session: noted.Session, Error: last.Get("error").Str, Message: last.Get("message.content.0.text").Str,
	}
	if !failure.isPlanLimit() {
		return nil
	}
	return f.writeJSON(limitFile, failure)
}

func (t transcript) lastAnswer() (last gjson.Result) {
	file, err := os.Open(t.Path)
	if err != nil {
		return last
	}
	defer file.Close()
	_, err = file.Seek(t.From, io.SeekStart)
	for lines := bufio.NewReader(file); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		if entry := gjson.Parse(line); entry.Get("type").Str == "assistant" && !entry.Get("isSidechain").Bool() {
			last = entry
		}
	}
	return last
}
