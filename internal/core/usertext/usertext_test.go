package usertext

import (
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	few := []string{"cpu", "memory", "podCIDR"}
	for _, c := range []struct {
		word  string
		names []string
		want  string
	}{
		{"memroy", few, `did you mean "memory"?`},
		{"POD_CIDR", few, `did you mean "podCIDR"?`},
		{"colour", few, `use "cpu", "memory" or "podCIDR"`},
		{"colour", few[:1], `use "cpu"`},
		{"colour", nil, "remove it"},
		{"zebrafish", strings.Fields("a b c d e f g h i j k l zebra"), `the nearest is "zebra"`},
	} {
		if got := Suggest(c.word, c.names); got != c.want {
			t.Errorf("Suggest(%q, %q) = %s, want %s", c.word, c.names, got, c.want)
		}
	}
}

func TestQuoteIsShortAndOnOneLine(t *testing.T) {
	got := Quote("a\n\x1b" + strings.Repeat("é", 1000))
	if want := `"a\n\x1b` + strings.Repeat("é", 38) + `"...`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuantityRefusesHugeExponents(t *testing.T) {
	for text, valid := range map[string]bool{"1e3": true, "1Ei": true, "1e-999999999": false, "1E999999999": false, "1GB": false} {
		if _, err := Quantity(text); (err == nil) != valid {
			t.Errorf("Quantity(%q): %v", text, err)
		}
	}
}

func TestExcerpt(t *testing.T) {
	for text, want := range map[string]string{
		" a\tb\n":               "a b",
		"a\r\n\x1b[2J":          `a\r\n\x1b[2J`,
		"\u009b\u202e\xff":      `\u009b\u202e` + "\uFFFD",
		`"é" \ '`:               `"é" \ '`,
		strings.Repeat("é", 99): "ééééé...",
	} {
		if got := Excerpt(text, 11); got != want {
			t.Errorf("Excerpt(%q) = %s, want %s", text, got, want)
		}
	}
}
