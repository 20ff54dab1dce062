// The smoke's runtime: a Fission environment whose replies say which pod served them.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	code     atomic.Pointer[string]
	inFlight atomic.Int64
)

func specialize(w http.ResponseWriter, r *http.Request) {
	request := struct{ Filepath string }{Filepath: "/userfunc/user"}
	_ = json.NewDecoder(r.Body).Decode(&request) // version 1 sends no body
	content, err := os.ReadFile(request.Filepath)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	text := strings.TrimSpace(string(content))
	code.Store(&text)
}

// invoke holds the call for ?ms= milliseconds, so that calls can be made to overlap.
func invoke(w http.ResponseWriter, r *http.Request) {
	loaded := code.Load()
	if loaded == nil {
		http.Error(w, "called before specialization", http.StatusInternalServerError)
		return
	}
	overlap := inFlight.Add(1)
	ms, _ := strconv.Atoi(r.URL.Query().Get("ms"))
	time.Sleep(time.Duration(min(ms, 30_000)) * time.Millisecond)
	// Before the reply: the router frees this pod as soon as it has the headers.
	inFlight.Add(-1)
	pod, _ := os.Hostname()
	if name, err := os.ReadFile("/etc/podinfo/name"); err == nil {
		pod = strings.TrimSpace(string(name))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"smoke_pod": pod, "code": *loaded, "in_flight": overlap})
}

func main() {
	// As PID 1 we get no default action for SIGTERM.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	go func() { <-stop; os.Exit(0) }()

	http.HandleFunc("/specialize", specialize)
	http.HandleFunc("/v2/specialize", specialize)
	http.HandleFunc("/", invoke)
	log.Fatal(http.ListenAndServe(":8888", nil))
}
