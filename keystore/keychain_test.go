package keystore

import (
	"errors"
	"strings"
	"testing"
)

func TestALockedMacKeychainIsCalledLocked(t *testing.T) {
	for status, locked := range map[string]bool{"36": true, "51": true, "128": true, "3": false} {
		err := explain(errors.New("exit status " + status))
		if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "it is locked") != locked {
			t.Errorf("exit status %s reads: %v", status, err)
		}
	}
}
