// Package dump reads and writes the objects of a cluster as text: what kubectl
// prints, and the exports that Export makes. Both directions are streamed.
package dump

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// The limits of a dump. A cluster of 150,000 pods comes to 1 to 5 GiB, and to about 300,000 objects.
const (
	MaxBytes       = 16 << 30
	MaxObjects     = 2_000_000
	MaxObjectBytes = 16 << 20
)

var (
	errTooLarge       = fmt.Errorf("it is over the limit of %d GiB or %d objects; dump fewer kinds, and no Events", MaxBytes>>30, MaxObjects)
	errObjectTooLarge = fmt.Errorf("one object is over the limit of %d MiB; is this the output of kubectl get -o yaml or -o json?", MaxObjectBytes>>20)
	errCutList        = errors.New(`a list has no "kind", which kubectl prints last; the file seems to be cut short, so dump it again`)
)

// Object is one object of a dump.
type Object struct {
	// TypeMeta is set even if JSON has none, as with the items of a PodList.
	metav1.TypeMeta
	JSON []byte
}

// A piece is a part of a dump that can be parsed without the rest.
type piece struct {
	text   []byte
	isYAML bool
	// line is where a piece of YAML starts, counted from 1.
	line int
	// list is the type of the list that the piece is from, as far as that is known.
	list metav1.TypeMeta

	objects []Object
	err     error
	parsed  chan struct{}
}

// Read calls visit for each object of a dump, in order. It returns the notes
// of an export about what it lacks. A fault may show only at the end, so the
// caller must not act on any object before Read has returned.
func Read(ctx context.Context, r io.Reader, visit func(Object) error) (notes []string, _ error) {
	limited := &limitReader{from: r, left: MaxBytes, err: errTooLarge}
	text := bufio.NewReaderSize(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), 1<<16)
	// Reading YAML takes most of the time, so as many pieces are parsed at once as there are cores.
	pieces := make(chan *piece, runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pieces)
		return split(text, func(p *piece) error {
			p.parsed = make(chan struct{})
			select {
			case pieces <- p:
				go p.parse()
				return ctx.Err()
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	var frame frame
	count := 0
	group.Go(func() error {
		for p := range pieces {
			<-p.parsed
			if p.err != nil {
				return p.err
			}
			for _, object := range p.objects {
				count++
				if count > MaxObjects {
					return errTooLarge
				}
				if err := frame.pass(object, visit); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return frame.close()
}

// startOfJSON does not match YAML's flow style, whose keys have no quotes.
var startOfJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

func split(text *bufio.Reader, emit func(*piece) error) error {
	start, err := text.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.IndexByte(start, 0) >= 0:
		return errors.New("it is neither a snapshot nor text; unpack it if it is compressed, and save text as UTF-8")
	case startOfJSON.Match(start):
		return splitJSON(text, emit)
	default:
		return splitYAML(text, emit)
	}
}

func (p *piece) parse() {
	defer close(p.parsed)
	if !p.isYAML {
		p.err = p.add(p.text, p.list)
		return
	}
	value, err := yaml.YAMLToJSON(p.text)
	if err != nil {
		p.err = fmt.Errorf("it is not valid YAML: %s", shiftLines(err.Error(), p.line-1))
		return
	}
	if err := p.add(value, p.list); err != nil {
		p.err = fmt.Errorf("from line %d on: %w", p.line, err)
	}
}

// add takes an object, a list or an array.
func (p *piece) add(value []byte, list metav1.TypeMeta) error {
	var head struct {
		metav1.TypeMeta
		Items json.RawMessage `json:"items"`
	}
	switch value[0] {
	case 'n':
		return nil // An empty document is null.
	case '[':
		return p.addItems(value, list)
	case '{':
	default:
		return fmt.Errorf("%.60s is no Kubernetes object; give kubectl get the flag -o yaml or -o json", value)
	}
	if err := kjson.Unmarshal(value, &head); err != nil {
		return fmt.Errorf("%.60s is no Kubernetes object: %w", value, err)
	}
	switch {
	case head.Items != nil && head.Kind == "":
		return errCutList
	case head.Items != nil && mayBeList(head.Kind):
		return p.addItems(head.Items, head.TypeMeta)
	case head.Items != nil && !strings.Contains(head.APIVersion, "."):
		// Only a custom resource can have items and be no list.
		return fmt.Errorf(`a list has the kind %.60q; write "kind: List", or dump it again`, head.Kind)
	case head.Kind == "":
		head.TypeMeta = metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
	}
	if head.Kind == "" || head.APIVersion == "" {
		return fmt.Errorf(`an object has no "kind" or no "apiVersion"; add them, or dump it again: %.100s`, value)
	}
	p.objects = append(p.objects, Object{head.TypeMeta, value})
	return nil
}

func (p *piece) addItems(array []byte, list metav1.TypeMeta) error {
	var items []json.RawMessage
	if err := json.Unmarshal(array, &items); err != nil {
		return errors.New(`"items" is not a list; put "- " before each object`)
	}
	for _, item := range items {
		if err := p.add(item, list); err != nil {
			return err
		}
	}
	return nil
}

// mayBeList is also true of a kind that has yet to be read.
func mayBeList(kind string) bool { return kind == "" || strings.HasSuffix(kind, "List") }

// limitReader fails where io.LimitedReader would feign the end of the file.
type limitReader struct {
	from io.Reader
	left int64
	err  error
}

func (l *limitReader) Read(p []byte) (int, error) {
	if l.left < 0 {
		return 0, l.err
	}
	n, err := l.from.Read(p)
	l.left -= int64(n)
	return n, err
}
