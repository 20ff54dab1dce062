// Calls functions again and again through the router's Service, as a client in the cluster does.
// A port-forward is bound to one pod, so it could not show what an upgrade loses. Only one reaches this program.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"
)

const pause, patience = 200 * time.Millisecond, 5 * time.Second

type request struct {
	Method, URL, Body string
	Headers           map[string]string
}

type call struct {
	Began, Seconds float64
	Status         int
	Error          string
}

var (
	mutex    sync.Mutex
	requests = map[string]request{}
	calls    = map[string][]call{}
	client   = http.Client{
		Timeout:       patience,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
)

func now() float64 { return float64(time.Now().UnixMilli()) / 1000 }

func send(wanted request) (int, error) {
	r, err := http.NewRequest(wanted.Method, wanted.URL, strings.NewReader(wanted.Body))
	if err != nil {
		return 0, err
	}
	for name, value := range wanted.Headers {
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	reply, err := client.Do(r)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err != nil {
		return 0, err
	}
	return reply.StatusCode, nil
}

// repeat makes one call after another, for as long as there is a request of this name.
func repeat(name string) {
	for {
		mutex.Lock()
		wanted, goOn := requests[name]
		mutex.Unlock()
		if !goOn {
			return
		}
		made := call{Began: now()}
		status, err := send(wanted)
		made.Status, made.Seconds = status, now()-made.Began
		if err != nil {
			made.Error = err.Error()
		}
		mutex.Lock()
		calls[name] = append(calls[name], made)
		mutex.Unlock()
		time.Sleep(pause)
	}
}

// serve takes the requests to make from a POST, and always replies with the calls so far.
func serve(w http.ResponseWriter, r *http.Request) {
	mutex.Lock()
	defer mutex.Unlock()
	if r.Method == http.MethodPost {
		given := map[string]request{}
		if err := json.NewDecoder(r.Body).Decode(&given); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		for name := range given {
			if _, known := requests[name]; !known {
				go repeat(name)
			}
		}
		requests = given
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"now": now(), "calls": calls})
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", http.HandlerFunc(serve)))
}
