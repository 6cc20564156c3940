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

// RestoreAsDocumented runs the page's commands that create the fleet's namespace and apply the two files of a backup.
func (s *APIServer) RestoreAsDocumented(t T, namespace, identityFile, fleetFile string) {
	t.Helper()
	s.runPageCommands(t, strings.NewReplacer("identity.json", identityFile, "stores.json", fleetFile, "stores", namespace), func(line string) bool {
		return strings.HasPrefix(line, "kubectl create namespace") || strings.HasPrefix(line, "kubectl apply")
	})
}

// runBackUpCommands runs the page's commands that write a file, with another namespace in place of the page's.
func (s *APIServer) runBackUpCommands(t T, file, pageNamespace, namespace string) string {
	t.Helper()
	dir := s.runPageCommands(t, strings.NewReplacer("-n "+pageNamespace, "-n "+namespace), func(line string) bool {
		return strings.HasPrefix(line, "clean=") || strings.HasPrefix(line, "kubectl get") && strings.Contains(line, "> "+file)
	})
	return filepath.Join(dir, file)
}

// runPageCommands runs the wanted lines of the page in a new folder, which it returns.
func (s *APIServer) runPageCommands(t T, names *strings.Replacer, wanted func(line string) bool) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Root(), "docs", "tasks", "back-up.md"))
	Must(t, err)
	dir := t.TempDir()
	script := []string{`cd "$BACKUP_DIR"`}
	for line := range strings.Lines(string(page)) {
		if line = strings.TrimSpace(line); wanted(line) {
			script = append(script, names.Replace(line))
		}
	}
	path := filepath.Dir(Tool(t, "kubernetes", "kubectl")) + string(os.PathListSeparator) + os.Getenv("PATH")
	Run(t, append(s.env(t), "PATH="+path, "BACKUP_DIR="+dir), "", "bash", "-e", "-o", "pipefail", "-c", strings.Join(script, "\n")).OK(t)
	return dir
}
