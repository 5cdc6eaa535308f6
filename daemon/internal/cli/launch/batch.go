package launch

import (
	"errors"
	"strings"
)

// batchCommandLine runs a Windows batch file with arguments that stay text.
// os/exec quotes for ordinary programs, which would let cmd.exe act on & or % in a prompt.
func batchCommandLine(script string, args []string) (string, error) {
	quoted := make([]string, 0, len(args)+1)
	for _, arg := range append([]string{script}, args...) {
		if strings.ContainsAny(arg, "\r\n") {
			return "", errors.New("a batch file cannot take an argument of several lines; " +
				"pipe the text to standard input instead")
		}
		quoted = append(quoted, quoteForBatch(arg))
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(quoted, " ") + `"`, nil
}

func quoteForBatch(arg string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	backslashes := 0
	for _, r := range arg {
		switch r {
		case '"': // doubled, since cmd.exe knows no backslash escape
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%': // followed by an empty substring, so that it cannot open a variable's name
			quoted.WriteString("%%cd:~,%")
		default:
			quoted.WriteRune(r)
		}
		backslashes++
		if r != '\\' {
			backslashes = 0
		}
	}
	return quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}
