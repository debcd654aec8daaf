// Package browser drives headless Chromium, for the tests of the status page.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"

	"github.com/lockbroker/lockbroker/test/harness"
)

// Size is a window's, in CSS pixels.
type Size struct{ Width, Height int64 }

// The windows that the page is tried in.
var (
	Phone       = Size{375, 667}
	SmallLaptop = Size{1100, 560}
	Laptop      = Size{1280, 800}
)

// shared is the browser of all tests that run at once, as starting one costs more than most of them.
var shared struct {
	sync.Mutex
	users int
	ctx   context.Context
	stop  func()
}

// use returns a browser that can reach only 127.0.0.1. It ends with the last test that uses it.
func use(t *testing.T) context.Context {
	shared.Lock()
	defer shared.Unlock()
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 && shared.stop != nil {
			shared.stop()
			shared.stop = nil
		}
	})
	if shared.users++; shared.stop == nil {
		ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(harness.Program(t, "chromium")), chromedp.StartTimeout(harness.Patience), chromedp.DisableGPU,
			chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("lang", "en-US"),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		shared.ctx, _ = chromedp.NewContext(ctx)
		shared.stop = stop
		harness.Must(t, chromedp.Do(shared.ctx))
	}
	return shared.ctx
}

// Tab is a page with a profile of its own. A script's uncaught exception fails the test.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Open opens a Laptop's window.
func Open(t *testing.T) Tab {
	t.Helper()
	ctx, cancel := context.WithTimeout(use(t), 5*harness.Patience)
	t.Cleanup(cancel)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	p := Tab{t, ctx}
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err == nil && message.IsException() {
				t.Errorf("the page threw: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	p.Resize(Laptop)
	return p
}

func (p Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	harness.Must(p.t, chromedp.Do(p.ctx, steps...))
}

// Go loads a page.
func (p Tab) Go(url string) { p.do(chromedp.Navigate(url)) }

// Reload loads it again.
func (p Tab) Reload() { p.do(chromedp.Reload()) }

// Resize changes the window.
func (p Tab) Resize(size Size) { p.do(chromedp.EmulateViewport(size.Width, size.Height)) }

// Press sends keys to whatever has the focus.
func (p Tab) Press(keys string) { p.do(chromedp.KeyEvent(keys)) }

// Click scrolls to an element once it is visible, and clicks it with the mouse.
func (p Tab) Click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// Fill replaces an input's text by typing.
func (p Tab) Fill(selector, text string) {
	p.Eval(fmt.Sprintf("document.querySelector(%q).select()", selector))
	p.Press("\b" + text)
}

// Eval gives a JavaScript expression's value as a string.
func (p Tab) Eval(expression string) string {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	harness.Must(p.t, err)
	return result
}

// Finds waits for an expression to have a value.
func (p Tab) Finds(expression, want string) {
	p.t.Helper()
	harness.EventuallyEqual(p.t, expression, want, func() string {
		time.Sleep(25 * time.Millisecond)
		// It fails while a new page loads.
		result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err != nil {
			return err.Error()
		}
		return result
	})
}

func textOf(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join("|")`, selector)
}

// Text joins the text of the visible elements that match, with "|" between.
func (p Tab) Text(selector string) string {
	p.t.Helper()
	return p.Eval(textOf(selector))
}

// Shows waits for Text to be as wanted.
func (p Tab) Shows(selector string, want ...string) {
	p.t.Helper()
	p.Finds(textOf(selector), strings.Join(want, "|"))
}

// Matches waits for Text to match a regular expression.
func (p Tab) Matches(selector, pattern string) {
	p.t.Helper()
	p.Finds(fmt.Sprintf(`(text => new RegExp(%q).test(text) || text)(%s)`, pattern, textOf(selector)), "true")
}

// Prefer sets the colour scheme to "light" or "dark".
func (p Tab) Prefer(scheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	harness.Must(p.t, err)
}

// Photograph saves what the window shows as a PNG.
func (p Tab) Photograph(path string) {
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	harness.Must(p.t, err)
	harness.Must(p.t, os.WriteFile(path, picture, 0o600))
}

// Dialogs stands in for the person at the browser's password dialog.
type Dialogs struct {
	// Password is what is typed into each.
	Password atomic.Value
	Opened   atomic.Int64
}

// AnswerDialogs types a password whenever the browser would ask for one.
func (p Tab) AnswerDialogs(password string) *Dialogs {
	d := &Dialogs{}
	d.Password.Store(password)
	requests, challenges := chromedp.Events(p.ctx, fetch.RequestPaused), chromedp.Events(p.ctx, fetch.AuthRequired)
	// An answer fails only if its request has been cancelled.
	go func() {
		for request, err := range requests {
			if err == nil {
				_, _ = chromedp.Call(p.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: request.RequestID})
			}
		}
	}()
	go func() {
		for challenge, err := range challenges {
			if err == nil {
				d.Opened.Add(1)
				_, _ = chromedp.Call(p.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{
					RequestID: challenge.RequestID, AuthChallengeResponse: &fetch.AuthChallengeResponse{
						Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: "anyone", Password: fmt.Sprint(d.Password.Load()),
					},
				})
			}
		}
	}()
	_, err := chromedp.Call(p.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)})
	harness.Must(p.t, err)
	return d
}
