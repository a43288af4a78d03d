package apiclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// The four requests that make up nearly all of the traffic (leases, statuses,
// events and deletes) go to the HTTP client directly. Of their replies we need
// only the resource version, and decoding the rest would cost as much as the
// request. Everything else uses the typed clients.

const (
	acceptProtobuf = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	// protobufMagic starts every object that the API encodes as protobuf.
	protobufMagic = "k8s\x00"
	maxReply      = 16 << 20
)

// rawRequest's path has no characters that need escaping, since the server has accepted the names in it.
type rawRequest struct {
	method, path, contentType string
	body                      []byte
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// send returns the resource version in the reply.
func (c *connection) send(ctx context.Context, r rawRequest) (uint64, error) {
	target := *c.base
	target.Path = strings.TrimSuffix(target.Path, "/") + r.path
	// With a user agent set, client-go need not copy the request to add one.
	request := &http.Request{Method: r.method, URL: &target, Host: target.Host, Header: http.Header{"Accept": {acceptProtobuf}, "User-Agent": {userAgent}}}
	if r.method != http.MethodGet {
		request.Header["Content-Type"] = []string{r.contentType}
		request.ContentLength = int64(len(r.body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.body)), nil }
		request.Body, _ = request.GetBody()
	}
	response, err := c.raw.Do(request.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()

	reply := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(reply)
	reply.Reset()
	if _, err := reply.ReadFrom(io.LimitReader(response.Body, maxReply)); err != nil {
		return 0, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, statusError(r.method, response, reply.Bytes())
	}
	return versionOf(reply.Bytes()), nil
}

func statusError(method string, response *http.Response, reply []byte) error {
	retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	retryAfter = min(retryAfter, 3600) // it must fit an int32
	if object, _, err := scheme.Codecs.UniversalDeserializer().Decode(reply, nil, nil); err == nil {
		if status, ok := object.(*metav1.Status); ok && status.Status == metav1.StatusFailure {
			if retryAfter > 0 {
				status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
				status.Details.RetryAfterSeconds = int32(retryAfter)
			}
			return &apierrors.StatusError{ErrStatus: *status}
		}
	}
	return apierrors.NewGenericServerResponse(response.StatusCode, method, schema.GroupResource{}, "", fmt.Sprintf("%.200s", bytes.TrimSpace(reply)), retryAfter, true)
}

// The numbers of the protobuf fields that lead to an object's resource version.
const (
	envelopeRaw     protowire.Number = 2
	objectMetadata  protowire.Number = 1
	metadataVersion protowire.Number = 6
)

// versionOf returns the resource version of an encoded object, or 0.
func versionOf(reply []byte) uint64 {
	if envelope, ok := bytes.CutPrefix(reply, []byte(protobufMagic)); ok {
		return podspec.ParseVersion(string(field(field(field(envelope, envelopeRaw), objectMetadata), metadataVersion)))
	}
	var object metav1.PartialObjectMetadata
	if json.Unmarshal(reply, &object) != nil {
		return 0
	}
	return podspec.ParseVersion(object.ResourceVersion)
}

// field returns the first length-delimited field of a message with that number, or nil.
func field(message []byte, number protowire.Number) []byte {
	for len(message) > 0 {
		found, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if found == number && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(found):])
			return value
		}
		message = message[size:]
	}
	return nil
}

// encode wraps an object in the API's protobuf envelope.
func encode(apiVersion, kind string, object interface{ Marshal() ([]byte, error) }) ([]byte, error) {
	raw, err := object.Marshal()
	if err != nil {
		return nil, err
	}
	envelope := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: apiVersion, Kind: kind}, Raw: raw}
	out := make([]byte, len(protobufMagic)+envelope.Size())
	_, err = envelope.MarshalToSizedBuffer(out[copy(out, protobufMagic):])
	return out, err
}

// sendObject sends an object as protobuf.
func (c *connection) sendObject(ctx context.Context, method, path, apiVersion, kind string, object interface{ Marshal() ([]byte, error) }) (uint64, error) {
	body, err := encode(apiVersion, kind, object)
	if err != nil {
		return 0, err
	}
	return c.send(ctx, rawRequest{method, path, runtime.ContentTypeProtobuf, body})
}
