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
func (env *Env) IsInteractive() bool {
	in, inIsFile := env.In.(*os.File)
	errOut, errOutIsFile := env.ErrOut.(*os.File)
	return inIsFile && errOutIsFile && term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(errOut.Fd()))
}

// Confirm asks a question on standard error, and reports whether the answer is yes.
func (env *Env) Confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(env.ErrOut, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() { // Reading cannot be cancelled, and Ctrl-C has to work.
		line, _ := bufio.NewReader(env.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}
