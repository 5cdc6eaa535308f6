package display

import (
	"os"

	"golang.org/x/sys/windows"
)

// showsColour asks the console to obey escape sequences, which an old one would print.
func showsColour(file *os.File) bool {
	console := windows.Handle(file.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
