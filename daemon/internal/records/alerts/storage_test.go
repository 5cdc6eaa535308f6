package alerts

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-llm/belay/protocol/rpc"
)

func TestOneFullDiskIsOneNotification(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notices, notifications int
		w := &Watcher{Publish: func(rpc.Event) { notices++ }, Alert: func(rpc.Alert) { notifications++ }}
		for occasion := 1; occasion <= 2; occasion++ {
			for _, message := range []string{"journal", "usage", "health"} {
				w.Warn(rpc.TopicStorage, message)
			}
			if notices != 3*occasion || notifications != occasion {
				t.Errorf("occasion %d: %d notices and %d notifications", occasion, notices, notifications)
			}
			time.Sleep(quietTime)
		}
	})
}
