package kube

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// Lister is a copy in memory of the objects of one kind, kept current by a watch.
type Lister[T interface{ key() string }] struct {
	lock    sync.RWMutex
	objects map[string]T
}

// Watch returns once the first list is in. It calls changed after every change.
func Watch[T interface{ key() string }](api *Client, path, selector string, changed func()) *Lister[T] {
	lister, synced := &Lister[T]{}, make(chan struct{})
	markSynced := sync.OnceFunc(func() { close(synced) })
	path += "?labelSelector=" + url.QueryEscape(selector)
	go func() {
		for {
			if err := lister.follow(api, path, func() { markSynced(); changed() }); err != nil {
				log.Printf("cannot watch %s: %v", path, err)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}()
	<-synced
	return lister
}

func (l *Lister[T]) follow(api *Client, path string, changed func()) error {
	var list struct {
		Resource
		Items []T
	}
	if err := api.Get(context.Background(), path, &list); err != nil {
		return err
	}
	l.lock.Lock()
	l.objects = map[string]T{}
	for _, item := range list.Items {
		l.objects[item.key()] = item
	}
	l.lock.Unlock()
	changed()

	stream, err := api.open(context.Background(), http.MethodGet, path+"&watch=1&resourceVersion="+list.ResourceVersion, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for events := json.NewDecoder(stream); ; changed() {
		var event struct {
			Type   string
			Object T
		}
		if events.Decode(&event) != nil || event.Type == "ERROR" {
			return nil // the server ends every watch sooner or later
		}
		l.lock.Lock()
		if event.Type == "DELETED" {
			delete(l.objects, event.Object.key())
		} else {
			l.objects[event.Object.key()] = event.Object
		}
		l.lock.Unlock()
	}
}

func (l *Lister[T]) Get(namespace, name string) (T, bool) {
	l.lock.RLock()
	defer l.lock.RUnlock()
	object, found := l.objects[namespace+"/"+name]
	return object, found
}

func (l *Lister[T]) List() (all []T) {
	l.lock.RLock()
	defer l.lock.RUnlock()
	for _, object := range l.objects {
		all = append(all, object)
	}
	return all
}
