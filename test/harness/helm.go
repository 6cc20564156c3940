package harness

import (
	"os"
	"path/filepath"
)

// SampleChart returns the folder of a chart with a CRD, hooks of each kind and a Secret.
func SampleChart() string { return filepath.Join(Root(), "test", "fixture", "testdata", "chart") }

// HelmEnv returns the environment in which tenderctl finds the real helm, with no settings of the user's.
func HelmEnv(t T) []string {
	t.Helper()
	home := t.TempDir()
	return []string{
		"PATH=" + filepath.Dir(Tool(t, "helm", "helm")) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HELM_CACHE_HOME=" + home, "HELM_CONFIG_HOME=" + home, "HELM_DATA_HOME=" + home,
	}
}

// TenderctlWith is Tenderctl with more environment variables, which may name another kubeconfig.
func (s *APIServer) TenderctlWith(t T, env []string, stdin string, args ...string) Output {
	t.Helper()
	return Run(t, append(s.env(t), env...), stdin, Binary(t, "tenderctl"), args...)
}
