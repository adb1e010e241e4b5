// An HTTP server on loopback whose handler calls C, and four clients that load it for two seconds.
package main

// double sum(int n) { volatile double s = 0; for (int i = 1; i < n; i++) s += 1.0 / i; return s; }
import "C"
import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

func load(url string, done *sync.WaitGroup) {
	defer done.Done()
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		response, err := http.Get(url)
		if err != nil {
			panic(err)
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, C.sum(20000))
	}))
	defer server.Close()
	var done sync.WaitGroup
	for i := 0; i < 4; i++ {
		done.Add(1)
		go load(server.URL, &done)
	}
	done.Wait()
}
