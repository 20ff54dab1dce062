// The smoke's runtime: a Fission environment whose replies say which pod served them.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	code     atomic.Pointer[string]
	entry    atomic.Value
	inFlight atomic.Int64
)

// read gives a file's content. An unpacked archive is a folder, whose one file it reads.
func read(path string) ([]byte, error) {
	if entries, err := os.ReadDir(path); err == nil && len(entries) == 1 {
		return read(filepath.Join(path, entries[0].Name()))
	}
	return os.ReadFile(path)
}

func specialize(w http.ResponseWriter, r *http.Request) {
	request := struct{ Filepath, FunctionName string }{Filepath: "/userfunc/user"}
	_ = json.NewDecoder(r.Body).Decode(&request) // version 1 sends no body
	content, err := read(request.Filepath)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	entry.Store(request.FunctionName)
	text := strings.TrimSpace(string(content))
	code.Store(&text)
}

// invoke echoes the request. In its query, ms holds the call, status and header (Name:value) shape the reply,
// and file names a Secret's or a ConfigMap's file to read. With digest, the body is echoed as its SHA-256, and
// with times, the query's text is echoed that often in its place.
func invoke(w http.ResponseWriter, r *http.Request) {
	loaded := code.Load()
	if loaded == nil {
		http.Error(w, "called before specialization", http.StatusInternalServerError)
		return
	}
	overlap, query := inFlight.Add(1), r.URL.Query()
	body, _ := io.ReadAll(io.LimitReader(r.Body, 8<<20))
	headers := map[string]string{}
	for name, values := range r.Header {
		headers[name] = strings.Join(values, ", ")
		// A trigger's call has nobody to reply to, so it is seen in the log.
		if strings.HasPrefix(name, "X-Fission-Timer") || strings.HasPrefix(name, "X-Kubernetes") {
			var about struct{ Metadata struct{ Name string } }
			_ = json.Unmarshal(body, &about)
			log.Printf("%s %s: %s name=%s path=%s", r.Method, name, headers[name], about.Metadata.Name, r.URL.Path)
		}
	}
	ms, _ := strconv.Atoi(query.Get("ms"))
	time.Sleep(time.Duration(min(ms, 30_000)) * time.Millisecond)
	// Before the reply: the router frees this pod as soon as it has the headers.
	inFlight.Add(-1)
	pod, _ := os.Hostname()
	if name, err := os.ReadFile("/etc/podinfo/name"); err == nil {
		pod = strings.TrimSpace(string(name))
	}
	reply := map[string]any{"smoke_pod": pod, "code": *loaded, "in_flight": overlap}
	reply["method"], reply["path"], reply["query"] = r.Method, r.URL.Path, r.URL.RawQuery
	reply["headers"], reply["body"] = headers, string(body)
	if query.Has("digest") {
		reply["body"] = fmt.Sprintf("%x", sha256.Sum256(body))
	} else if times, _ := strconv.Atoi(query.Get("times")); times > 0 {
		reply["body"] = strings.Repeat(query.Get("text"), min(times, (8<<20)/(1+len(query.Get("text")))))
	}
	reply["entry_point"], reply["variable"] = entry.Load(), os.Getenv("SMOKE_VARIABLE")
	if path := filepath.Clean(query.Get("file")); strings.HasPrefix(path, "/secrets/") || strings.HasPrefix(path, "/configs/") {
		if content, err := os.ReadFile(path); err == nil {
			reply["file"] = string(content)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	for _, header := range query["header"] {
		name, value, _ := strings.Cut(header, ":")
		w.Header().Add(name, value)
	}
	if status, _ := strconv.Atoi(query.Get("status")); status >= 200 && status <= 599 {
		w.WriteHeader(status)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// build stands in for a builder's command: the code that it gives is "built " and the source.
func build() error {
	source, err := read(os.Getenv("SRC_PKG"))
	if err != nil {
		return err
	}
	os.Stdout.WriteString("arguments: " + strings.Join(os.Args[1:], " ") + "\nbuilding\n")
	if strings.HasPrefix(string(source), "broken") {
		log.Fatal("the source is broken")
	}
	return os.WriteFile(os.Getenv("DEPLOY_PKG"), append([]byte("built "), source...), 0o644)
}

func main() {
	if filepath.Base(os.Args[0]) == "build" {
		if err := build(); err != nil {
			log.Fatal(err)
		}
		return
	}
	// A container function is never specialized.
	given := flag.String("code", "", "the code to report")
	if flag.Parse(); *given != "" {
		code.Store(given)
	}

	// As PID 1 we get no default action for SIGTERM.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	go func() { <-stop; os.Exit(0) }()

	http.HandleFunc("/specialize", specialize)
	http.HandleFunc("/v2/specialize", specialize)
	http.HandleFunc("/", invoke)
	log.Fatal(http.ListenAndServe(":8888", nil))
}
