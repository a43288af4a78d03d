package fault

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2030, 1, 2, 15, 0, 0, 0, time.UTC)

const past, future = " until=2030-01-02T14:00:00Z", " until=2030-01-02T16:00:00Z"

func mustParse(t *testing.T, text string) Set {
	t.Helper()
	set, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "",
		" , stop ,\n\tpartition,":           "stop, partition",
		"stop" + past + ", not-ready, stop": "stop, not-ready",
		"reboot id=a until=2030-01-02T17:00:00+01:00": "reboot" + future + " id=a",
	} {
		if got := mustParse(t, text).String(); got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"heal":                     "remove the annotation",
		"stop partition":           "a comma between",
		"stop until=5m":            "write it like until=",
		strings.Repeat("x", 1<<16): "is no fault",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%.20q gives %.400v, want a short error with %q", text, err, want)
		}
	}
}

func TestInForce(t *testing.T) {
	for text, want := range map[string]string{
		"stop, partition" + past + ", shutdown" + future: "stop, shutdown" + future,
		"stop until=2030-01-02T15:00:00Z":                "",
		"reboot id=a":                                    "",
		"reboot" + future:                                "reboot" + future,
	} {
		if got := mustParse(t, text).InForce(now).String(); got != want {
			t.Errorf("of %q, %q is in force, want %q", text, got, want)
		}
	}
}

func TestApply(t *testing.T) {
	for _, test := range []struct {
		before  string
		request Request
		after   string
		affects bool
	}{
		{"", Request{Action: "stop", ID: "b"}, "stop", true},
		{"stop, partition", Request{Action: "stop"}, "stop, partition", false},
		{"stop", Request{Action: "stop", For: time.Hour}, "stop" + future, false},
		{"stop" + past + ", partition" + past, Request{Action: "stop"}, "stop", true},
		{"reboot id=a", Request{Action: "stop"}, "reboot id=a, stop", true},
		{"reboot id=a, stop, shutdown, partition", Request{Action: "reboot", ID: "b"}, "reboot id=b, partition", true},
		{"stop, shutdown, not-ready, reboot id=a", Request{Action: Start}, "not-ready, reboot id=a", true},
		{"reboot" + future, Request{Action: Start}, "", true},
		{"partition", Request{Action: Start}, "partition", false},
		{"reboot id=a, stop, disk-pressure", Request{Action: Heal}, "", true},
		{"reboot id=a, stop" + past, Request{Action: Heal}, "", false},
	} {
		before := mustParse(t, test.before)
		after, affects := test.request.Apply(before, now).String(), test.request.Affects(before, now)
		if after != test.after || affects != test.affects || before.String() != test.before {
			t.Errorf("%+v makes %q of %q (affects: %t), want %q (%t)", test.request, after, before, affects, test.after, test.affects)
		}
	}
}

func TestWhatRequestsWriteReadsBack(t *testing.T) {
	random, actions := rand.New(rand.NewPCG(1, 2)), []Action{Start, Heal}
	for _, kind := range Kinds() {
		actions = append(actions, Action(kind))
	}
	var set Set
	for at := now; at.Before(now.Add(time.Hour)); at = at.Add(time.Second) {
		r := Request{Action: actions[random.IntN(len(actions))], For: time.Duration(random.IntN(2) * random.IntN(1e10)), ID: at.Format("0405")}
		set = r.Apply(set, at)
		if read := mustParse(t, set.String()); read.String() != set.String() || r.Apply(read, at).String() != set.String() {
			t.Fatalf("%q reads back as %q, or changes under %+v once more", set, read, r)
		}
	}
}
