//go:build !windows

package display

import "os"

func showsColour(*os.File) bool { return true }
