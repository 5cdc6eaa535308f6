// Racy has a data race, and exits as if all were well.
package main

import "sync"

func main() {
	var count int
	var writers sync.WaitGroup
	writers.Go(func() { count++ })
	count++
	writers.Wait()
}
