package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// jsonSplitter cuts a run of JSON objects, lists and arrays into single objects.
type jsonSplitter struct {
	decoder *json.Decoder
	// budget is filled up before each value, and so bounds what the decoder holds.
	budget *limitReader
	emit   func(*piece) error
}

func splitJSON(text io.Reader, emit func(*piece) error) error {
	budget := &limitReader{from: text, left: MaxObjectBytes, err: errObjectTooLarge}
	s := jsonSplitter{json.NewDecoder(budget), budget, emit}
	for {
		token, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token == json.Delim('{'):
			err = s.object()
		case token == json.Delim('['):
			err = s.items(metav1.TypeMeta{})
		default:
			err = fmt.Errorf("%.60q stands where an object should; remove it", fmt.Sprint(token))
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("it ends in the middle of an object; it seems to be cut short, so dump it again")
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("it is not valid JSON after byte %d: %w; mend it, or dump it again", s.decoder.InputOffset(), syntax)
		}
		if err != nil {
			return err
		}
	}
}

// object reads on from an opening brace. The items of a list are passed on one by one.
func (s jsonSplitter) object() error {
	fields := map[string]json.RawMessage{}
	var typeMeta metav1.TypeMeta
	isList := false
	s.budget.left = MaxObjectBytes
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		switch key, _ := token.(string); {
		case key == "items" && mayBeList(typeMeta.Kind):
			isList = true
			err = s.listItems(typeMeta)
		case key == "kind":
			err = s.decoder.Decode(&typeMeta.Kind)
		case key == "apiVersion":
			err = s.decoder.Decode(&typeMeta.APIVersion)
		default:
			var value json.RawMessage
			err = s.decoder.Decode(&value)
			fields[key] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.decoder.Token(); err != nil || isList {
		return err
	}
	// Strings always encode.
	fields["kind"], _ = json.Marshal(typeMeta.Kind)
	fields["apiVersion"], _ = json.Marshal(typeMeta.APIVersion)
	text, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return s.emit(&piece{text: text})
}

func (s jsonSplitter) listItems(list metav1.TypeMeta) error {
	token, err := s.decoder.Token()
	switch {
	case err != nil || token == nil:
		return err
	case token != json.Delim('['):
		return errors.New(`"items" is not a list; put [ and ] around the objects`)
	default:
		return s.items(list)
	}
}

// items reads on from an opening bracket.
func (s jsonSplitter) items(list metav1.TypeMeta) error {
	for s.decoder.More() {
		s.budget.left = MaxObjectBytes
		var item json.RawMessage
		if err := s.decoder.Decode(&item); err != nil {
			return err
		}
		if err := s.emit(&piece{text: item, list: list}); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return err
}
