package command

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tenderfleet/tender/internal/config"
)

// MaxFileSize bounds every file that tenderctl reads, and its standard input.
const MaxFileSize = 64 << 20

// ErrFileTooLarge refuses a file of more than MaxFileSize.
var ErrFileTooLarge = fmt.Errorf("over the limit of %d MiB: check that it is the right file, or split it", MaxFileSize>>20)

// Read returns the content of a file, or of standard input for "-".
func (env *Env) Read(file string) ([]byte, error) {
	if file == "-" {
		return readBounded(DisplayName(file), env.In)
	}
	return ReadFile(file)
}

// ReadFile returns the content of a file of up to MaxFileSize.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(path, file)
}

func readBounded(name string, in io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is %w", name, ErrFileTooLarge)
	}
	return data, err
}

// DisplayName is what a message calls a file, or "-".
func DisplayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// ReadConfigFile reads a configuration from a file or standard input, and returns it with a name to use in messages.
// It stops reading just past the size limit, which is enough for the loader to refuse a larger file.
func (env *Env) ReadConfigFile(file string) (name string, data []byte, err error) {
	name, in := "standard input", env.In
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return "", nil, err
		}
		defer opened.Close()
		name, in = file, opened
	}
	data, err = io.ReadAll(io.LimitReader(in, config.MaxSize+1))
	return name, data, err
}

// InvalidConfigFile lists the mistakes of a configuration below its name.
func InvalidConfigFile(name string, err error) error {
	return fmt.Errorf("%s is not valid:\n  %s", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
}
