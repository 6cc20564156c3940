# Lists the objects of kustomize's output, a line each: apiVersion, kind, namespace/name.
function flush() {
	if (kind) print version, kind, (namespace ? namespace "/" : "") name
	kind = namespace = ""
}
/^[a-zA-Z]/ { metadata = ($1 == "metadata:") }
/^apiVersion:/ { version = $2 }
/^kind:/ { kind = $2 }
metadata && /^  name:/ { name = $2 }
metadata && /^  namespace:/ { namespace = $2 }
/^---/ { flush() }
END { flush() }
