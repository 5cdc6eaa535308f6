package engine

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// cache keeps the entries that were used last. The zero value is ready, and safe for concurrent use.
type cache[K comparable, V any] struct {
	once sync.Once
	lru  *lru.Cache[K, V]
}

func (c *cache[K, V]) entries() *lru.Cache[K, V] {
	const size = 4096
	c.once.Do(func() { c.lru, _ = lru.New[K, V](size) })
	return c.lru
}
