package child

import (
	"testing"

	"github.com/belay-llm/belay/daemon/internal/testutil/testbed"
)

func TestPlain(*testing.T) {}

func TestWithTheBinary(t *testing.T) { testbed.Binary(t) }
