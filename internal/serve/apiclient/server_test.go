package apiclient

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestNoFormOfAddressShowsItsPassword(t *testing.T) {
	g := NewWithT(t)
	for given, want := range map[string]string{
		"https://me:secret@host:6443/prefix": "https://host:6443/prefix",
		"HTTPS://me:a@secret@host":           "https://host",
		"https://me:a%2Fsecret@[::1]:1":      "https://[::1]:1",
		"https://secret@host":                "https://host",
		"me:secret@host:6443":                "http://host:6443",
		"https://me:secret/a@host":           "",
		"https://me:1/secret@host":           "",
		"https://me:a@secret#a@host":         "",
		"https://me:secret@host:port":        "",
		"me:secret://@host":                  "",
	} {
		g.Expect(ShowServer(given)).NotTo(ContainSubstring("secret"))
		config, err := HidePassword(&rest.Config{Host: given})
		if want == "" {
			g.Expect(err).To(MatchError(SatisfyAll(ContainSubstring("no valid URL"), Not(ContainSubstring("secret")))), given)
		} else {
			g.Expect(config).To(HaveField("Host", want), given)
		}
	}
}

func TestCredentialsFollowNoRedirectToPlainHTTP(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer plain.Close()
	config := serve(t, http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect).ServeHTTP)
	NewWithT(t).Expect(newGroup(t, Config{REST: config}).Do(t.Context(), "sim-0", aDelete).Err).To(MatchError(errRedirect))
}

func TestWarningsThatAllDifferDoNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		ctx, lines := logging(t)
		warnings := NewWarnings()
		for i := range 500 {
			warnings.HandleWarningHeaderWithContext(ctx, 299, "-", fmt.Sprint("pod ", i))
		}
		g.Expect(lines).To(HaveLen(20))
		ctx, lines = logging(t)
		time.Sleep(2 * logEvery)
		warnings.HandleWarningHeaderWithContext(ctx, 299, "-", "pod 0")
		warnings.HandleWarningHeaderWithContext(ctx, 299, "-", "pod 499")
		g.Expect(lines).To(Receive(SatisfyAll(ContainSubstring("pod 499"), ContainSubstring(`"leftOut"=480`))))
	})
}
