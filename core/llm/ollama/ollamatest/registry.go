package ollamatest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Registry is a place on loopback for a real Ollama to pull generated models from.
type Registry struct {
	// Stall, while set, makes a download stop halfway until its client gives up.
	Stall atomic.Bool
	// Resumed is the furthest offset that a download has begun at.
	Resumed atomic.Int64

	url   string
	files sync.Map // a model's manifest by its name, and blobs by digest
}

// StartRegistry serves until the test ends.
func StartRegistry(t testing.TB) *Registry {
	r := &Registry{}
	routes := http.NewServeMux()
	routes.HandleFunc("/v2/test/{name}/manifests/latest", func(w http.ResponseWriter, request *http.Request) {
		r.serve(w, request, request.PathValue("name"))
	})
	routes.HandleFunc("/v2/test/{name}/blobs/{digest}", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", r.url+"/download/"+request.PathValue("digest")) // Ollama expects a second address
		r.serve(w, request, request.PathValue("digest"))
	})
	routes.HandleFunc("/download/", func(w http.ResponseWriter, request *http.Request) { r.serve(w, request, path.Base(request.URL.Path)) })
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.url = server.URL
	return r
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request, key string) {
	found, ok := r.files.Load(key)
	if !ok {
		http.NotFound(w, request)
		return
	}
	content, from := found.([]byte), int64(0)
	_, err := fmt.Sscanf(request.Header.Get("Range"), "bytes=%d-", &from)
	if r.Resumed.Store(max(r.Resumed.Load(), from)); err == nil && r.Stall.Load() {
		_, _ = w.Write(content[from : len(content)/2]) // the client may have gone
		w.(http.Flusher).Flush()
		<-request.Context().Done()
		return
	}
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(content))
}

// Name returns what to pull for a model of this registry, and what Ollama then calls it.
func (r *Registry) Name(model string) (pull, installed string) {
	return r.url + "/test/" + model, strings.TrimPrefix(r.url, "http://") + "/test/" + model
}

// Put offers a model, in place of any of that name, and returns the size of its download.
func (r *Registry) Put(model string, script Script) (size int64) {
	layer := func(mediaType string, content []byte) map[string]any {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		r.files.Store(digest, content)
		size += int64(len(content))
		return map[string]any{"mediaType": "application/vnd." + mediaType, "digest": digest, "size": len(content)}
	}
	manifest, _ := json.Marshal(map[string]any{ // strings and numbers always encode
		"schemaVersion": 2, "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
		"config": layer("docker.container.image.v1+json", []byte(`{"model_format":"gguf","model_family":"llama"}`)),
		"layers": []any{layer("ollama.image.model", script.GGUF()), layer("ollama.image.template", []byte(template))},
	})
	r.files.Store(model, manifest)
	return size
}
