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
	return s.runBackUpCommands(t, "stores.json", "stores", namespace)
}

// BackUpIdentityAsDocumented is like BackUpAsDocumented, but saves the identity of the manager in a namespace.
func (s *APIServer) BackUpIdentityAsDocumented(t T, namespace string) string {
	t.Helper()
	return s.runBackUpCommands(t, "identity.json", "tender-system", namespace)
}

// runBackUpCommands runs the page's commands that write a file, with another namespace in place of the page's.
func (s *APIServer) runBackUpCommands(t T, file, pageNamespace, namespace string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Root(), "docs", "tasks", "back-up.md"))
	Must(t, err)
	dir := t.TempDir()
	script := []string{`cd "$BACKUP_DIR"`}
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "clean=") || strings.HasPrefix(line, "kubectl get") && strings.Contains(line, "> "+file) {
			script = append(script, strings.ReplaceAll(line, "-n "+pageNamespace, "-n "+namespace))
		}
	}
	path := filepath.Dir(Tool(t, "kubernetes", "kubectl")) + string(os.PathListSeparator) + os.Getenv("PATH")
	Run(t, append(s.env(t), "PATH="+path, "BACKUP_DIR="+dir), "", "bash", "-e", "-o", "pipefail", "-c", strings.Join(script, "\n")).OK(t)
	return filepath.Join(dir, file)
}
