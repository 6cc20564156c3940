package v1alpha1

// SourceRevisionAnnotation on a SyncedObjectRevision is the revision of the source that its content came from, such as main@sha1:4f2a.
const SourceRevisionAnnotation = Group + "/source-revision"

// SourceRef names a source of Flux on the hub, in the SyncedObject's namespace.
type SourceRef struct {
	// Kind is GitRepository, OCIRepository, Bucket or HelmChart.
	// +kubebuilder:validation:Enum=GitRepository;OCIRepository;Bucket;HelmChart
	Kind string `json:"kind"`

	// Name is the source's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Path is the folder of the source that has the kustomization or the manifests or, beside helm, the chart. It defaults to the top.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Path string `json:"path,omitempty"`
}

func (r SourceRef) String() string { return r.Kind + " " + r.Name }

// SourceStatus is what the hub has read from a SyncedObject's source.
type SourceStatus struct {
	// Ref is the sourceRef that was read.
	Ref SourceRef `json:"ref"`

	// ForHelm says that it was read as a chart.
	// +optional
	ForHelm bool `json:"forHelm,omitempty"`

	// Revision is the source's revision, such as main@sha1:4f2a.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Digest is that of the artifact which Flux made of it. It is absent if that has yet to be read.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Content is the packed chart, or else the manifests, compressed with gzip.
	// +optional
	Content []byte `json:"content,omitempty"`

	// Failure says why the source cannot be used. The release is held for as long as it is set.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// ReadSource returns what the hub has read from the source that the spec names now, or nil.
func (s *SyncedObject) ReadSource() *SourceStatus {
	read, ref := s.Status.Source, s.Spec.SourceRef
	if read == nil || ref == nil || read.Ref != *ref || read.ForHelm != (s.Spec.Helm != nil) {
		return nil
	}
	return read
}

// Resolved returns the spec with the content of its source in place of sourceRef. That is what a revision holds.
// It returns the spec itself if that has no source, or none that can be used. The caller must not change the result.
func (s *SyncedObject) Resolved() *SyncedObjectSpec {
	read := s.ReadSource()
	if read == nil || read.Failure != "" {
		return &s.Spec
	}
	spec := s.Spec
	if spec.SourceRef = nil; read.ForHelm {
		spec.Helm = new(*spec.Helm)
		spec.Helm.Chart = read.Content
	} else {
		spec.Archive = read.Content
	}
	return &spec
}
