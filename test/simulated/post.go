package simulated

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// notification is an event as notification-controller posts it, with the fields that the hub does not read.
type notification struct {
	InvolvedObject corev1.ObjectReference `json:"involvedObject"`
	RelatedObject  corev1.ObjectReference `json:"relatedObject,omitzero"`
	Severity       string                 `json:"severity"`
	Timestamp      time.Time              `json:"timestamp"`
	Message        string                 `json:"message"`
	Reason         string                 `json:"reason"`
	Action         action                 `json:"action"`
	Metadata       struct {
		CommitStatus string `json:"commit_status,omitempty"`
		Digest       string `json:"digest,omitempty"`
		Revision     string `json:"revision,omitempty"`
		Mark         string `json:"tender-revision,omitempty"`
		Question     string `json:"tender-question,omitempty"`
	} `json:"metadata"`
	ReportingController string `json:"reportingController"`
	ReportingInstance   string `json:"reportingInstance"`
}

func (c *Cluster) notificationOf(event step) notification {
	about := event.InvolvedObject
	n := notification{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: flux.KustomizeAPI, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name,
			UID: about.UID, ResourceVersion: about.ResourceVersion,
		},
		Severity: event.Severity, Timestamp: event.Timestamp.UTC(), Message: event.Message, Reason: event.Reason, Action: event.action,
		ReportingController: "kustomize-controller", ReportingInstance: "simulated",
	}
	n.Metadata.CommitStatus, n.Metadata.Digest = event.Metadata.CommitStatus, event.Metadata.Digest
	marked := c.Marked(event.Event).Metadata
	n.Metadata.Revision, n.Metadata.Mark, n.Metadata.Question = marked.Revision, marked.Mark, marked.Question
	if about.Kind == "OCIRepository" {
		n.InvolvedObject.APIVersion, n.ReportingController = flux.SourceAPI, "source-controller"
	} else {
		n.RelatedObject = corev1.ObjectReference{
			APIVersion: flux.SourceAPI, Kind: "OCIRepository", Namespace: about.Namespace, Name: about.Name,
			UID: c.uidOf("OCIRepository", about.Name), ResourceVersion: strconv.Itoa(c.resourceVersion),
		}
	}
	if about.UID == "" {
		n.InvolvedObject.UID = c.uidOf(about.Kind, about.Name)
	}
	return n
}

// uidOf returns the UID of one of Flux's objects. It is another on each machine.
func (c *Cluster) uidOf(kind, name string) types.UID {
	if c.machine == "" {
		c.machine = uuid.NewUUID()
	}
	sum := sha256.Sum256([]byte(string(c.machine) + kind + name))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// report sends those events of one reconcile that an Alert selects. They all name one version of their object.
func (c *Cluster) report(events ...step) (lost error) {
	c.resourceVersion++
	for _, event := range events {
		event.InvolvedObject.ResourceVersion = strconv.Itoa(c.resourceVersion)
		for range c.Sends(event.Event) {
			response, err := c.post(c.EventsURL(), event)
			lost = errors.Join(lost, response.expect(http.StatusAccepted, err))
		}
	}
	return lost
}

// Post sends an event, signed with the cluster's token, whether or not an Alert selects it.
func (c *Cluster) Post(url string, event *state.Event) (Response, error) {
	if event.Reason == progressing {
		return c.post(url, step{event, applying})
	}
	return c.post(url, outcome(event))
}

func (c *Cluster) post(url string, event step) (Response, error) {
	n := c.notificationOf(event)
	body, err := json.Marshal(n)
	if err != nil {
		return Response{}, err
	}
	return c.connect().do(http.MethodPost, url, body, func(request *http.Request) {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Gotk-Component", n.ReportingController)
		request.Header.Set("X-Signature", Sign(c.Password, body))
	})
}

// Sign returns the X-Signature of a generic-hmac Provider.
func Sign(token string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
