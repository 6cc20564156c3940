# Prints one line for each object in kustomize's output, as in "Deployment.apps tender-system/tender".
function flush() {
	if (kind) print kind group, (namespace ? namespace "/" : "") name
	kind = namespace = ""
}
/^[a-zA-Z]/ { metadata = ($1 == "metadata:") }
/^apiVersion:/ { group = (split($2, part, "/") == 2) ? "." part[1] : "" }
/^kind:/ { kind = $2 }
metadata && /^  name:/ { name = $2 }
metadata && /^  namespace:/ { namespace = $2 }
/^---/ { flush() }
END { flush() }
