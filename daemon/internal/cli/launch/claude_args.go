package launch

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// sessionOptions choose or make the session, and say whether a value may follow them.
var sessionOptions = map[string]bool{
	"-c": false, "--continue": false, "--fork-session": false, "--tmux": false,
	"-r": true, "--resume": true, "--session-id": true, "--from-pr": true, "--teleport": true,
	"-w": true, "--worktree": true,
}

// resumeArgs are Claude Code's arguments, changed to carry a session on. It takes only the first
// prompt, so the old one can stay, and Belay need not know which of the other options have values.
func resumeArgs(args []string, session string) []string {
	resume := "--resume=" + session
	resumed := []string{goOn, resume}
	for args = splitSwitches(args); len(args) > 0 && args[0] != "--"; args = args[1:] {
		name, joined := optionName(args[0])
		takesValue, choosesSession := sessionOptions[name]
		if !choosesSession {
			resumed = append(resumed, args[0])
			continue
		}
		// An option stays in its place, or a list before it would take in what follows.
		resumed = append(resumed, resume)
		if takesValue && !joined && len(args) > 1 && !strings.HasPrefix(args[1], "-") {
			args = args[1:]
		}
	}
	return resumed
}

// optionName reads --name=value and -nVALUE.
func optionName(arg string) (name string, hasValue bool) {
	if strings.HasPrefix(arg, "--") {
		name, _, hasValue = strings.Cut(arg, "=")
		return name, hasValue
	}
	if len(arg) > 2 && arg[0] == '-' && !strings.ContainsAny(arg, " \n") {
		return arg[:2], true
	}
	return arg, false
}

// splitSwitches writes -pc as -p -c. Those two are the only letters that take no value.
func splitSwitches(args []string) (split []string) {
	for _, arg := range args {
		for len(arg) > 2 && (arg[:2] == "-p" || arg[:2] == "-c") && strings.ContainsAny(arg[2:3], "pcrwdn") {
			split, arg = append(split, arg[:2]), "-"+arg[2:]
		}
		split = append(split, arg)
	}
	return split
}

func hasOption(args []string, names ...string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(splitSwitches(args), func(arg string) bool {
		name, _ := optionName(arg)
		return slices.Contains(names, name)
	})
}

func isHeadless(args []string) bool {
	return hasOption(args, "-p", "--print") || !term.IsTerminal(int(os.Stdout.Fd()))
}

func madeWorktree(args []string) bool { return hasOption(args, "-w", "--worktree") }
