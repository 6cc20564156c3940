package command

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// IsInteractive reports whether a person can see a question and answer it.
func (a *Env) IsInteractive() bool {
	in, inIsFile := a.In.(*os.File)
	errOut, errOutIsFile := a.ErrOut.(*os.File)
	return inIsFile && errOutIsFile && term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(errOut.Fd()))
}

// Confirm asks a question on standard error, and reports whether the answer is yes.
func (a *Env) Confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(a.ErrOut, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() { // Reading cannot be cancelled, and Ctrl-C has to work.
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}
