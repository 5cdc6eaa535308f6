package paths

import (
	"os"
	"strings"
)

func socketFor(runtime string) string {
	return `\\.\pipe\` + name + "-" + digest(strings.ToLower(runtime))
}

func socketFolders(string) []string { return nil }

func ownFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// makePrivate leaves the folder with the access list that it inherits from the user's profile.
func makePrivate(string) error { return nil }

// A pipe needs no disk, and the lock has no other place that every program would agree on.
func withSpareRuntime(usual Paths) Paths { return usual }

func refusedByDisk(error) bool { return false }
