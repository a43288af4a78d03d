package behavior

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	maxValueBytes = 1024
	forever       = int64(simtime.Forever)
)

// chance is a probability in parts per billion, so that sums are exact.
type chance int64

const certain chance = 1e9

func drawChance(key draw.Key) chance { return chance(key.Below(int(certain))) }

// value is a parsed setting: alternatives whose chances add up to at most certain.
type value struct {
	alternatives []alternative
	// objects takes their place in assume-objects, of which nothing is drawn.
	objects []*regexp.Regexp
}

type alternative struct {
	chance   chance
	span     span     // of every setting but the probes
	timeline timeline // of a probe
}

func (v *value) choose(key draw.Key) *alternative {
	left := drawChance(key)
	for i := range v.alternatives {
		if left -= v.alternatives[i].chance; left < 0 {
			return &v.alternatives[i]
		}
	}
	return nil
}

// span is a range of numbers that are not negative, with both its ends.
type span struct{ low, high int64 }

func (s span) draw(key draw.Key) int64 {
	return s.low + int64(key.Uint64()%(uint64(s.high-s.low)+1))
}

// parseAlternatives reads "TERM@P%, TERM@P%, TERM". It is the probability that
// ends a term, and not the comma, because a probe's term has commas of its own.
func parseAlternatives(text string, parseTerm func(string) (alternative, error)) (*value, error) {
	v, left := &value{}, certain
	for more := true; more; {
		term, rest, weighted := strings.Cut(text, "@")
		a, err := parseTerm(strings.TrimSpace(term))
		if err != nil {
			return nil, err
		}
		var percent string
		percent, text, more = strings.Cut(rest, ",")
		a.chance = left
		if weighted {
			if a.chance, err = parseChance(strings.TrimSpace(percent)); err != nil {
				return nil, err
			}
		}
		if left -= a.chance; left < 0 {
			return nil, errors.New("the probabilities add up to more than 100%; lower one")
		}
		v.alternatives = append(v.alternatives, a)
	}
	return v, nil
}

var percentage = regexp.MustCompile(`^([0-9]*\.?[0-9]+) *%$`)

func parseChance(text string) (chance, error) {
	if m := percentage.FindStringSubmatch(text); m != nil {
		if p, err := strconv.ParseFloat(m[1], 64); err == nil && p <= 100 {
			return chance(math.Round(p * float64(certain/100))), nil
		}
	}
	return 0, fmt.Errorf("%s is not a probability; write one from 0%% to 100%%, such as 2.5%%", usertext.Quote(text))
}

// numbers returns the parser of a setting whose terms are numbers or ranges.
func numbers(parse func(string) (int64, error)) func(string) (*value, error) {
	return func(text string) (*value, error) {
		return parseAlternatives(text, func(term string) (alternative, error) {
			if strings.Contains(term, ",") {
				return alternative{}, fmt.Errorf("%s has a comma with no probability before it; write alternatives as A@30%%, B and decimals with a point", usertext.Quote(term))
			}
			s, err := parseSpan(term, parse)
			return alternative{span: s}, err
		})
	}
}

func parseSpan(text string, parse func(string) (int64, error)) (span, error) {
	if strings.Contains(text, "...") {
		return span{}, fmt.Errorf("%s has too many dots; write a range as LOW..HIGH", usertext.Quote(text))
	}
	first, second, isRange := strings.Cut(text, "..")
	low, err := parse(strings.TrimSpace(first))
	if err != nil || !isRange {
		return span{low, low}, err
	}
	high, err := parse(strings.TrimSpace(second))
	switch {
	case err != nil:
		return span{}, err
	case low == forever || high == forever:
		return span{}, fmt.Errorf("the range %s has no end; write forever as an alternative, as in 1m@50%%, forever", usertext.Quote(text))
	case high < low:
		return span{}, fmt.Errorf("the range %s runs backwards; put the lower end first", usertext.Quote(text))
	}
	return span{low, high}, nil
}

// parseFlag reads a setting that happens or does not. "5%" is short for "true@5%".
func parseFlag(text string) (*value, error) {
	if percentage.MatchString(text) {
		text = "true@" + text
	}
	return parseAlternatives(text, func(term string) (alternative, error) {
		switch strings.ToLower(term) {
		case "true":
			return alternative{span: span{1, 1}}, nil
		case "false":
			return alternative{}, nil
		}
		return alternative{}, fmt.Errorf("%s is not true, false or a probability such as 5%%", usertext.Quote(term))
	})
}

func parseDuration(text string) (int64, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%s is not a duration; write one with its unit, such as 500ms, 5s or 1h30m, or a range such as 1s..5s", usertext.Quote(text))
	}
	return int64(d), nil
}

func parseLifetime(text string) (int64, error) {
	if text == "forever" {
		return forever, nil
	}
	d, err := parseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%w, or forever", err)
	}
	return d, nil
}

func parseExitCode(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%s is not an exit code; write a number from 0 to 255, a range such as 1..3, or a number with a probability such as 1@10%%", usertext.Quote(text))
	}
	return int64(n), nil
}

// MostMilliCPU is the most that one container can use. It keeps CPU counters from overflowing.
const MostMilliCPU = 10_000 * 1000

func parseMilliCPU(text string) (int64, error) {
	q, err := usertext.Quantity(text)
	if err != nil || q.Sign() < 0 || q.CmpInt64(MostMilliCPU/1000) > 0 {
		return 0, fmt.Errorf("%s is not an amount of CPU; write one from 0 to %d cores, such as 250m or 1.5", usertext.Quote(text), MostMilliCPU/1000)
	}
	return q.MilliValue(), nil
}

func parseBytes(text string) (int64, error) {
	const maxBytes = 1 << 60
	q, err := usertext.Quantity(text)
	switch {
	case err != nil:
		return 0, err
	case strings.HasSuffix(text, "m"):
		return 0, fmt.Errorf("%s is in thousandths of a byte; write Mi or M for megabytes", usertext.Quote(text))
	case q.Sign() < 0 || q.CmpInt64(maxBytes) > 0:
		return 0, fmt.Errorf("%s is out of range; write an amount from 0 to 1Ei", usertext.Quote(text))
	}
	return q.Value(), nil
}
