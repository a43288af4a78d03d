package userfile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// scalarSetter returns the function that sets v from a scalar's text, and a
// description of that text. It returns nil if v is not set from a scalar, or
// decodes itself.
func scalarSetter(v reflect.Value, path Path) (set func(text string) error, want string) {
	switch p := v.Addr().Interface().(type) {
	case *resource.Quantity:
		return func(text string) (err error) {
			*p, err = usertext.Quantity(strings.TrimSpace(text))
			return err
		}, "a quantity such as 16Gi"
	case *metav1.Duration:
		return checked("a duration with its unit, such as 30s or 1h30m", func(text string) (err error) {
			p.Duration, err = time.ParseDuration(text)
			return err
		})
	case *intstr.IntOrString:
		return func(text string) error {
			*p = intstr.IntOrString{}
			if text == "" || strings.Trim(text, "0123456789.") != "" {
				*p = intstr.FromString(text)
				return nil
			}
			return setInt(reflect.ValueOf(&p.IntVal).Elem(), text, path)
		}, "a number or a name"
	case *metav1.Time:
		return checked("a time such as 2026-01-02T15:04:05Z", func(text string) (err error) {
			// Programs that round-trip YAML write a space for the T, and some leave out the zone's colon.
			text = strings.Replace(text, " ", "T", 1)
			if p.Time, err = time.Parse(time.RFC3339, text); err != nil {
				p.Time, err = time.Parse("2006-01-02T15:04:05Z0700", text)
			}
			return err
		})
	case *[]byte:
		return func(text string) (err error) {
			if *p, err = base64.StdEncoding.DecodeString(text); err != nil {
				return errors.New("the value is not base64; encode it, or write it as text under a Secret's stringData or a ConfigMap's data") // and may be a secret
			}
			return nil
		}, "base64 text"
	case interface{ UnmarshalJSON([]byte) error }:
		return nil, ""
	}
	switch {
	case v.Kind() == reflect.String:
		return func(text string) error {
			v.SetString(text)
			return nil
		}, "a single value, in quotes if it has brackets or a colon"
	case v.Kind() == reflect.Bool:
		return checked("true or false", func(text string) error { return setBool(v, text) })
	case v.CanInt():
		return func(text string) error { return setInt(v, strings.TrimSpace(text), path) }, "a whole number"
	case v.CanFloat():
		return checked("a number such as 0.5", func(text string) error {
			f, err := strconv.ParseFloat(text, v.Type().Bits())
			if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
				return strconv.ErrSyntax
			}
			v.SetFloat(f)
			return nil
		})
	}
	return nil, ""
}

// checked puts our wording in place of parse's, which may repeat a text of any length.
func checked(want string, parse func(string) error) (func(string) error, string) {
	return func(text string) error {
		if parse(strings.TrimSpace(text)) != nil {
			return fmt.Errorf("found %s; write %s", usertext.Quote(text), want)
		}
		return nil
	}, want
}

// setBool takes the spellings of YAML 1.1, as kubectl does.
func setBool(v reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on":
		v.SetBool(true)
	case "false", "no", "n", "off":
		v.SetBool(false)
	default:
		return strconv.ErrSyntax
	}
	return nil
}

var (
	// leadingZero matches what is one number in octal and another in decimal.
	leadingZero = regexp.MustCompile(`^[-+]?0[0_]*([1-9][0-9_]+|[89])$`)
	// thousands matches 1.000, which is a thousand in much of the world.
	thousands = regexp.MustCompile(`^[1-9][0-9]{0,2}\.000$`)
)

func setInt(v reflect.Value, text string, path Path) error {
	// A volume's mode and defaultMode are the only numbers that people mean as octal.
	if leadingZero.MatchString(text) && !strings.HasSuffix(strings.ToLower(path.String()), "mode") {
		return fmt.Errorf("%s could be octal or decimal; write it without the leading zero", usertext.Quote(text))
	}
	i, err := strconv.ParseInt(text, 0, v.Type().Bits())
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("%s does not fit in %d bits; write a smaller number", usertext.Quote(text), v.Type().Bits())
	}
	if err != nil {
		// Programs that know only floats write 3.0 and 1e+06.
		const exact = 1 << 53
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || f != math.Trunc(f) || math.Abs(f) >= exact || v.OverflowInt(int64(f)) || thousands.MatchString(text) {
			return fmt.Errorf("found %s; write a whole number, in digits only", usertext.Quote(text))
		}
		i = int64(f)
	}
	v.SetInt(i)
	return nil
}
