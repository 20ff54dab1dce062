package poolmgr

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"example.com/fission-sample/pkg/crd"
	"example.com/fission-sample/pkg/executor/fscache"
	"example.com/fission-sample/pkg/kube"
	"example.com/fission-sample/pkg/logging"
	"example.com/fission-sample/pkg/metrics"
)

var (
	poolLogger = logging.Named("generic_pool_manager.generic_pool")
	// Pod addresses are reused, so a kept connection could lead to a pod that is gone.
	fetchers = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
)

// GetFuncSvc is a cold start: it takes a warm pod out of its pool and loads the function into it.
func (gpm *GenericPoolManager) GetFuncSvc(ctx context.Context, fn crd.Function) (fsvc fscache.FuncSvc, err error) {
	defer func() {
		counter := "fission_function_cold_starts_total"
		if err != nil {
			counter = "fission_function_cold_start_errors_total"
		}
		metrics.Inc(counter, "function_name", fn.Name, "function_namespace", fn.Namespace)
	}()
	var env crd.Environment
	if err := gpm.api.Get(ctx, crd.Path("environments", fn.Namespace, fn.Spec.Environment.Name), &env); err != nil {
		return fsvc, err
	}
	var pkg crd.Package
	if err := gpm.api.Get(ctx, crd.Path("packages", fn.Namespace, fn.Spec.Package.PackageRef.Name), &pkg); err != nil {
		return fsvc, err
	}

	logger := poolLogger.With("function", fn.Name, "namespace", fn.Namespace, "env", env.Name, "envNamespace", env.Namespace)
	logger.Info("choosing pod from pool")
	pod, err := gpm.choosePod(ctx, env, fn)
	if err != nil {
		return fsvc, err
	}
	path, ip := kube.PodPath(pod.Namespace, pod.Name), pod.Status.PodIP
	if err := specializePod(ip, env, fn, pkg); err != nil {
		_ = gpm.api.Delete(path)
		return fsvc, err
	}
	logger.Info("specialized pod", "pod", pod.Name, "podNamespace", pod.Namespace, "podIP", ip)

	fsvc = fscache.FuncSvc{Function: fn, Pod: pod.Name, Address: ip + ":8888"}
	annotations := kube.Object{"svcHost": fsvc.Address, "functionResourceVersion": fn.ResourceVersion}
	if err := gpm.api.Write(http.MethodPatch, path, kube.Object{"metadata": kube.Object{"annotations": annotations}}); err != nil {
		logger.Error("error patching svc-host to pod", err, "pod", pod.Name)
	}
	gpm.cache.SetSvcValue(crd.CacheKeyURGFromMeta(fn.Meta), fsvc)
	logger.Info("added function service", "pod", pod.Name, "podNamespace", pod.Namespace, "serviceHost", fsvc.Address, "podIP", ip)
	return fsvc, nil
}

// choosePod relabels a warm pod, so that the pool's ReplicaSet lets go of it and starts another.
func (gpm *GenericPoolManager) choosePod(ctx context.Context, env crd.Environment, fn crd.Function) (kube.Pod, error) {
	started, pool := time.Now(), gpm.pools.name(env)+"-"
	labels := kube.Object{"managed": "false", "functionName": fn.Name, "functionNamespace": fn.Namespace, "functionUid": fn.UID}
	for ; ctx.Err() == nil && time.Since(started) < 2*time.Minute; time.Sleep(20 * time.Millisecond) {
		for _, pod := range gpm.pools.pods.List() {
			if !strings.HasPrefix(pod.GenerateName, pool) || pod.Labels["managed"] != "true" || !pod.IsReady() {
				continue
			}
			// With the resourceVersion, only one of two cold starts gets the pod.
			patch := kube.Object{"metadata": kube.Object{
				"resourceVersion": pod.ResourceVersion,
				"labels":          labels,
				"annotations":     kube.Object{instanceAnnotation: gpm.pools.instanceID},
			}}
			if err := gpm.api.Write(http.MethodPatch, kube.PodPath(pod.Namespace, pod.Name), patch); err != nil {
				poolLogger.Error("failed to relabel pod", err, "pod", pod.Name)
				continue
			}
			text, _ := json.Marshal(patch)
			poolLogger.Info("relabel pod", "pod", string(text))
			poolLogger.Info("chose pod", "labels", labels, "pod", pod.Name, "elapsed_time", time.Since(started).Seconds())
			return pod, nil
		}
	}
	return kube.Pod{}, fmt.Errorf("gave up waiting for a warm pod of %s", env.Name)
}

func specializePod(ip string, env crd.Environment, fn crd.Function, pkg crd.Package) error {
	url := fmt.Sprintf("http://%s:8000/specialize?envVersion=%d", ip, env.Spec.Version)
	poolLogger.Info("calling fetcher to copy function", "function", fn.Name, "url", url)
	poolLogger.Info("specializing pod", "function", fn.Name)
	// The fetcher has no probe, which would hold each warm pod back by up to a second.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		reply, err := fetchers.Post(url, "application/octet-stream", bytes.NewReader(pkg.Spec.Deployment.Literal))
		if err == nil {
			text, _ := io.ReadAll(reply.Body)
			reply.Body.Close()
			if reply.StatusCode != http.StatusOK {
				return fmt.Errorf("the fetcher answered: %s", bytes.TrimSpace(text))
			}
			return nil
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}
