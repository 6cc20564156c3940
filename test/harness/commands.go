package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Output is what a command printed, and its exit code.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// OK ends the test unless the command succeeded, and returns its standard output.
func (o Output) OK(t T) string {
	t.Helper()
	if o.Code != 0 {
		t.Fatalf("exit code %d:\n%s%s", o.Code, o.Stdout, o.Stderr)
	}
	return o.Stdout
}

// Run runs a program to its end, with more environment variables and the given standard input.
func Run(t T, env []string, stdin, program string, args ...string) Output {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), strings.NewReader(stdin), &stdout, &stderr
	if err, exit := cmd.Run(), new(exec.ExitError); !errors.As(err, &exit) {
		Must(t, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Kubectl runs kubectl as the administrator.
func (s *APIServer) Kubectl(t T, stdin string, args ...string) Output {
	t.Helper()
	return Run(t, s.env(t), stdin, Tool(t, "kubernetes", "kubectl"), args...)
}

// Tenderctl runs tenderctl as the administrator.
func (s *APIServer) Tenderctl(t T, stdin string, args ...string) Output {
	t.Helper()
	return Run(t, s.env(t), stdin, Binary(t, "tenderctl"), args...)
}

func (s *APIServer) env(t T) []string {
	return []string{"KUBECONFIG=" + s.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}
}

// InstallCRDs applies files or folders of CRDs, and waits until they are served.
func (s *APIServer) InstallCRDs(t T, paths ...string) {
	t.Helper()
	args := []string{"apply", "--server-side", "--force-conflicts", "--validate=false"}
	for _, path := range paths {
		args = append(args, "-f", path)
	}
	s.Kubectl(t, "", args...).OK(t)
	s.waitForCRDs(t)
}

// NewNamespace creates a namespace with a unique name.
func (s *APIServer) NewNamespace(t T, prefix string) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	Must(t, s.Create(context.Background(), namespace))
	return namespace.Name
}

// MustCreate creates objects.
func (s *APIServer) MustCreate(t T, objects ...client.Object) {
	t.Helper()
	for _, obj := range objects {
		Must(t, s.Create(context.Background(), obj))
	}
}

// MergePatch applies a JSON merge patch to obj.
func (s *APIServer) MergePatch(t T, obj client.Object, patch string) {
	t.Helper()
	Must(t, s.Patch(context.Background(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}
