package install

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenderfleet/tender/manifests"
)

// chooseImage returns the manager's image. requested is the value of --image. deployment is the live one, or nil,
// and installedVersion is the release that the hub has on record.
func (d Distribution) chooseImage(
	requested string, deployment *unstructured.Unstructured, installedVersion string,
) (image string, warnings []string, err error) {
	running := imageOf(deployment)
	switch {
	case isRealImage(requested):
		return requested, nil, nil
	case isRealImage(running) && cmp.Or(deployment.GetAnnotations()[releaseAnnotation], installedVersion) == d.Version:
		return running, nil, nil
	case !isRealImage(d.Image):
		return "", nil, fmt.Errorf("no image is published for Tender %s: "+
			"push one with `make image PUSH=1 REPOSITORY=registry.example.com/tender`, and name it with --image", d.Version)
	}
	recorded, _ := recordedBaseline(deployment)
	published := imageOf(&unstructured.Unstructured{Object: recorded.Shipped})
	if !isRealImage(running) || repositoryOf(running) == repositoryOf(published) || repositoryOf(running) == repositoryOf(d.Image) {
		return d.Image, nil, nil
	}
	// The user runs a mirror. Keeping its tag would run the old manager with the new CRDs, and the nodes may not reach any other registry.
	image = withRepositoryOf(running, d.Image)
	return image, []string{fmt.Sprintf("the manager's image stays in your repository: copy %s to %s first, or name another with --image", d.Image, image)}, nil
}

func isRealImage(image string) bool {
	return image != "" && !strings.HasPrefix(image, manifests.PlaceholderRepository)
}

// repositoryOf returns an image reference without its tag and digest, and otherwise spelled as it was.
func repositoryOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// withRepositoryOf returns the reference that an image has in the repository of a mirror.
func withRepositoryOf(mirror, image string) string {
	return repositoryOf(mirror) + strings.TrimPrefix(image, repositoryOf(image))
}

// imageOf returns the manager's image in a Deployment, which may be nil.
func imageOf(deployment *unstructured.Unstructured) string {
	image, _ := managerContainer(deployment)["image"].(string)
	return image
}

func managerContainer(deployment *unstructured.Unstructured) map[string]any {
	if deployment == nil {
		return nil
	}
	container, _ := membersAt(deployment.Object, "spec.template.spec.containers").values[manifests.Container].(map[string]any)
	return container
}
