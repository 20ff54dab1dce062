// The sidecar of a pool's pods: it writes a function's code, and tells the runtime to load it.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"example.com/fission-sample/pkg/signals"
)

func specialize(r *http.Request) error {
	file, url := "/userfunc/deployarchive", "http://127.0.0.1:8888/v2/specialize"
	body := fmt.Sprintf(`{"filepath": %q}`, file)
	if r.URL.Query().Get("envVersion") == "1" {
		file, url, body = "/userfunc/user", "http://127.0.0.1:8888/specialize", ""
	}
	code, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, code, 0o600); err != nil {
		return err
	}
	// The runtime has no probe, so it may not be listening yet.
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		reply, err := http.Post(url, "application/json", strings.NewReader(body))
		if err == nil {
			reply.Body.Close()
			if reply.StatusCode >= 300 {
				return fmt.Errorf("the runtime answered %s", reply.Status)
			}
			return nil
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

func main() {
	signals.ExitOnTerm()
	http.HandleFunc("/specialize", func(w http.ResponseWriter, r *http.Request) {
		if err := specialize(r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe(":8000", nil))
}
