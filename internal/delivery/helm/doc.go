// Package helm reads and packs charts, and writes the objects with which Flux's helm-controller installs one. It is pure.
//
// A release has a HelmRelease, and an OCIRepository that is named after the chart's digest. These rules hold:
//
//   - Flux never prunes that HelmRelease, so whatever the hub forgets or gets wrong, nothing is uninstalled. Only the objects of
//     [Uninstall] and [Retire] give it up, and only the first uninstalls.
//   - Every change of the chart, the values or a Secret with values changes the HelmRelease's spec. Its health at that generation
//     is therefore the outcome of this very revision.
//   - Helm patches on the client's side, which removes a field that leaves the chart whoever else has applied it.
package helm
