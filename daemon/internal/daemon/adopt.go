package daemon

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/belay-llm/belay/daemon/internal/platform/localtoken"
	"github.com/belay-llm/belay/daemon/internal/platform/paths"
	"github.com/belay-llm/belay/daemon/internal/records/usage"
)

// AdoptFormerState moves what an earlier release stored in p.FormerState. Where a user had both folders,
// journals and usage are joined, and both tokens stay good. Of other files, the state folder's own wins.
func AdoptFormerState(p paths.Paths) error {
	if p.FormerState == "" {
		return nil
	}
	segments, _ := fs.Glob(os.DirFS(p.FormerState), "journal/*.jsonl")
	var err error
	for _, name := range append(segments, localtoken.File, "health.json", "editor-settings.json") {
		err = errors.Join(err, moveIfFree(filepath.Join(p.FormerState, name), filepath.Join(p.State, name)))
	}
	secondToken := filepath.Join(p.FormerState, localtoken.File)
	return errors.Join(err,
		moveIfFree(secondToken, filepath.Join(p.State, localtoken.FormerFile)),
		usage.Adopt(p.FormerState, p.State))
}

func moveIfFree(from, to string) error {
	if !exists(from) || exists(to) {
		return nil
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to))
	if !exists(from) {
		return nil // another command may have been first
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
