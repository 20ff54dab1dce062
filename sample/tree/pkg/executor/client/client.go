// Package client is the router's side of the executor's API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/kube"
)

// With these the pauses add up to 3 s, enough for a Service to follow a new executor.
const (
	retries    = 5
	firstPause = 100 * time.Millisecond
)

var executors = &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}}

type Client struct{ URL string }

type TapServiceRequest struct {
	FnMetadata kube.Meta
	ServiceURL string
}

// GetServiceForFunction returns a pod's ip:port. The pod counts as busy until UnTapService.
func (c Client) GetServiceForFunction(ctx context.Context, fn crd.Function) (string, error) {
	url := c.URL + "/v2/getServiceForFunction"
	for left, pause := retries, firstPause; ; left, pause = left-1, pause*2 {
		address, err := post(ctx, url, fn)
		if err == nil || left == 0 || ctx.Err() != nil {
			return address, err
		}
		log.Printf("[ERR] POST %s request failed: %v", url, err)
		log.Printf("[DEBUG] POST %s: retrying in %s (%d left)", url, pause, left)
		time.Sleep(pause)
	}
}

func (c Client) UnTapService(meta kube.Meta, address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	request := TapServiceRequest{FnMetadata: meta, ServiceURL: address}
	_, err := post(ctx, c.URL+"/v2/unTapService", request)
	return err
}

func post(ctx context.Context, url string, body any) (string, error) {
	content, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(content))
	if err != nil {
		return "", err
	}
	log.Printf("[DEBUG] POST %s", url)
	reply, err := executors.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", reply.Status, text)
	}
	return string(text), err
}
