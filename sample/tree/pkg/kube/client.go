// Package kube is as much of a Kubernetes client as the router and the executor need.
package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

var ErrNotFound = errors.New("not found")

// Object is JSON on its way to the API server.
type Object = map[string]any

type Client struct {
	url  string
	http *http.Client
}

func InCluster() (*Client, error) {
	authority, err := os.ReadFile(account + "ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	host := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	return &Client{"https://" + host, &http.Client{Transport: transport}}, nil
}

func (c *Client) Get(ctx context.Context, path string, into any) error {
	reply, err := c.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(reply).Decode(into)
}

// Write is for POST, PATCH (a merge patch) and DELETE.
func (c *Client) Write(method, path string, body Object) error {
	reply, err := c.open(context.Background(), method, path, body)
	if err != nil {
		return err
	}
	return reply.Close()
}

// Delete counts what is already gone as deleted.
func (c *Client) Delete(path string) error {
	if err := c.Write(http.MethodDelete, path, nil); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func (c *Client) open(ctx context.Context, method, path string, body Object) (io.ReadCloser, error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	token, err := os.ReadFile(account + "token") // the kubelet renews it
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode < 300 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", path, ErrNotFound)
	}
	var status struct{ Message string }
	_ = json.NewDecoder(reply.Body).Decode(&status)
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, status.Message)
}
