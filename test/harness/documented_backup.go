package harness

import (
	"os"
	"path/filepath"
	"strings"
)

// BackUpAsDocumented runs the commands of docs/tasks/back-up.md that save a fleet, on the given namespace.
// It returns the path of the file that they write.
func (s *APIServer) BackUpAsDocumented(t T, namespace string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Root(), "docs", "tasks", "back-up.md"))
	Must(t, err)
	dir := t.TempDir()
	script := []string{`cd "$BACKUP_DIR"`}
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "clean=") || strings.HasPrefix(line, "kubectl get") && strings.Contains(line, "> stores.json") {
			script = append(script, strings.ReplaceAll(line, "-n stores", "-n "+namespace))
		}
	}
	path := filepath.Dir(Tool(t, "kubernetes", "kubectl")) + string(os.PathListSeparator) + os.Getenv("PATH")
	Run(t, append(s.env(t), "PATH="+path, "BACKUP_DIR="+dir), "", "bash", "-e", "-o", "pipefail", "-c", strings.Join(script, "\n")).OK(t)
	return filepath.Join(dir, "stores.json")
}
