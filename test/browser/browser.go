// Package browser drives a real Chromium, which can reach nothing but loopback.
package browser

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/tenderfleet/tender/test/harness"
)

// Tab is the one tab of a browser.
type Tab struct {
	t      harness.T
	page   *rod.Page
	origin string

	mu     sync.Mutex
	errors []string
}

var debuggerAddress = regexp.MustCompile(`(ws://\S+)\n`)

// Open starts a browser, and opens an address in it. An error in a page's scripts fails the test.
func Open(t harness.T, address string) *Tab {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		harness.Unavailable(t, "chromium is not on PATH: install it")
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--hide-scrollbars",
		"--remote-debugging-port=0", "--user-data-dir=" + t.TempDir(), "about:blank",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to run as root without it.
	}
	process, browser := harness.Start(t, nil, program, args...), rod.New().NoDefaultDevice()
	harness.Eventually(t, func() error {
		match := debuggerAddress.FindStringSubmatch(process.Log())
		if match == nil {
			return errors.New("the browser has not started:\n" + process.Log())
		}
		return browser.ControlURL(match[1]).Connect()
	})
	parsed, err := url.Parse(address)
	harness.Must(t, err)
	tab := &Tab{t: t, origin: "http://" + parsed.Host}
	tab.page, err = browser.Page(proto.TargetCreateTarget{})
	harness.Must(t, err)
	t.Cleanup(func() {
		// The browser's own processes must have left its folder before that is removed.
		_ = browser.Close()
		harness.Eventually(t, func() error {
			if !process.Exited() {
				return errors.New("the browser is still running")
			}
			return nil
		})
		tab.reportErrors()
	})
	go tab.page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { tab.addError(e.ExceptionDetails.Exception.Description) },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Source == proto.LogLogEntrySourceSecurity {
				tab.addError(e.Entry.Text)
			}
		})()
	tab.Resize(1360, 900)
	tab.Go(parsed.RequestURI())
	return tab
}

func (b *Tab) addError(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.errors = append(b.errors, text)
}

func (b *Tab) reportErrors() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, text := range b.errors {
		b.t.Errorf("the page had an error: %s", text)
	}
}

// Go loads a path anew.
func (b *Tab) Go(path string) {
	b.t.Helper()
	b.Visit(b.origin + path)
}

// Visit loads an address of any server on loopback.
func (b *Tab) Visit(address string) {
	b.t.Helper()
	harness.Must(b.t, errors.Join(b.page.Navigate(address), b.page.WaitLoad()))
}

// OpenAndClose loads an address in a second tab, and closes that.
func (b *Tab) OpenAndClose(address string) {
	b.t.Helper()
	other, err := b.page.Browser().Page(proto.TargetCreateTarget{})
	harness.Must(b.t, err)
	harness.Must(b.t, errors.Join(other.Navigate(address), other.WaitLoad(), other.Close()))
}

// Follow clicks a link to another site, and waits until that has loaded.
func (b *Tab) Follow(selector string) {
	b.t.Helper()
	wait := b.page.Timeout(harness.Patience).WaitNavigation(proto.PageLifecycleEventNameLoad)
	b.Click(selector)
	wait()
}

// Eval returns the value of a JavaScript expression, as text.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	result, err := b.page.Timeout(harness.Patience).Eval("async () => String(await (" + expression + "))")
	harness.Must(b.t, err)
	return result.Value.Str()
}

// WaitFor waits until a JavaScript expression has a value.
func (b *Tab) WaitFor(expression, want string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		if got := b.Eval(expression); got != want {
			return fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return nil
	})
}

// WaitText waits until the elements that a selector finds have all the parts in their text, and returns that. Any white space counts as one space.
func (b *Tab) WaitText(selector string, parts ...string) (text string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		text = strings.Join(strings.Fields(b.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" ")`, selector))), " ")
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("want %q in %s: %.3000s", part, selector, text)
			}
		}
		return nil
	})
	return text
}

func (b *Tab) element(selector string) *rod.Element {
	b.t.Helper()
	element, err := b.page.Timeout(harness.Patience).Element(selector)
	if err != nil {
		b.t.Fatalf("finding %s: %v", selector, err)
	}
	return element
}

// Click clicks the first element that a selector finds.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	harness.Must(b.t, b.element(selector).Click(proto.InputMouseButtonLeft, 1))
}

// DoubleClick clicks twice on the spot where the first element that a selector finds is. between runs before the second click.
func (b *Tab) DoubleClick(selector string, between func()) {
	b.t.Helper()
	b.Click(selector)
	between()
	harness.Must(b.t, b.page.Mouse.Click(proto.InputMouseButtonLeft, 2))
}

// Choose picks the option with a text in a menu.
func (b *Tab) Choose(selector, text string) {
	b.t.Helper()
	harness.Must(b.t, b.element(selector).Select([]string{text}, true, rod.SelectorTypeText))
}

// Press presses keys, one after the other.
func (b *Tab) Press(keys ...input.Key) {
	b.t.Helper()
	harness.Must(b.t, b.page.Keyboard.Type(keys...))
}

// Type enters a text where the focus is.
func (b *Tab) Type(text string) {
	b.t.Helper()
	harness.Must(b.t, b.page.InsertText(text))
}

// Resize sets the size of the window.
func (b *Tab) Resize(width, height int) {
	b.t.Helper()
	harness.Must(b.t, b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

// PreferTheme sets the system's preference to light or dark.
func (b *Tab) PreferTheme(theme string) {
	b.t.Helper()
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	harness.Must(b.t, proto.EmulationSetEmulatedMedia{Features: features}.Call(b.page))
}

// Screenshot saves what the window shows as a PNG file.
func (b *Tab) Screenshot(path string) {
	b.t.Helper()
	image, err := b.page.Screenshot(false, nil)
	harness.Must(b.t, err)
	harness.Must(b.t, os.WriteFile(path, image, 0o644))
}
