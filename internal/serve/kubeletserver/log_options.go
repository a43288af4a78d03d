package kubeletserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// parseLogOptions stands in for the kubelet's conversion, whose package registers feature gates.
func parseLogOptions(query url.Values) (*v1.PodLogOptions, error) {
	if legacy := query.Get("tail"); legacy == "all" {
		query.Del("tailLines")
	} else if legacy != "" {
		query.Set("tailLines", legacy)
	}
	o := &v1.PodLogOptions{}
	var bad error
	for name, field := range map[string]*bool{"follow": &o.Follow, "previous": &o.Previous, "timestamps": &o.Timestamps} {
		bad = cmp.Or(bad, runtime.Convert_Slice_string_To_bool(new(query[name]), field, nil))
	}
	number := func(name string, least int64) *int64 {
		if !query.Has(name) {
			return nil
		}
		n, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || n < least {
			bad = fmt.Errorf("%s must be a whole number, %d or more", name, least)
		}
		return &n
	}
	o.TailLines, o.LimitBytes, o.SinceSeconds = number("tailLines", 0), number("limitBytes", 1), number("sinceSeconds", 1)
	if text := query.Get("sinceTime"); text != "" {
		since, err := time.Parse(time.RFC3339, text)
		if err != nil || o.SinceSeconds != nil {
			return nil, errors.New("sinceTime must be a time like 2030-01-02T15:04:05Z, and cannot go with sinceSeconds")
		}
		o.SinceTime = new(metav1.NewTime(since))
	}
	switch stream := query.Get("stream"); stream {
	case "", v1.LogStreamAll:
	case v1.LogStreamStdout, v1.LogStreamStderr:
		o.Stream = &stream
	default:
		return nil, errors.New("stream must be All, Stdout or Stderr")
	}
	return o, bad
}
