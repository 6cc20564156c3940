package harness

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
)

// pythonHandshake connects with the strict verification that is the default from Python 3.13 on, and prints the server's certificate.
const pythonHandshake = `
import socket, ssl, sys
ca, name, host, port = sys.argv[1:]
context = ssl.create_default_context(cafile=ca)
context.verify_flags |= ssl.VERIFY_X509_STRICT
with context.wrap_socket(socket.create_connection((host, int(port))), server_hostname=name) as connection:
    print(ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True)))
`

// SystemProgram returns the path of a program that .ci/run installs.
func SystemProgram(t T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(t, name+" is not on PATH")
	}
	return path
}

// VerifyServerWithOpenSSL checks that curl, Python and `openssl verify` all accept the server at a loopback
// address under the given name and CA. The name is never looked up. Go's own verifier accepts more than they do.
func VerifyServerWithOpenSSL(t T, address, name string, caPEM []byte) error {
	t.Helper()
	host, port, err := net.SplitHostPort(address)
	Must(t, err)
	dir := t.TempDir()
	caFile := WriteFile(t, dir, "ca.crt", caPEM)

	// Any HTTP status will do. The empty --capath keeps the system's CAs out of it.
	curl := Run(t, nil, "", SystemProgram(t, "curl"), "--disable", "--silent", "--show-error", "--noproxy", "*",
		"--cacert", caFile, "--capath", t.TempDir(), "--connect-to", "::"+address, "https://"+net.JoinHostPort(name, port)+"/")
	python := Run(t, nil, "", SystemProgram(t, "python3"), "-c", pythonHandshake, caFile, name, host, port)
	if err := errors.Join(commandError("curl", curl), commandError("Python", python)); err != nil {
		return err
	}
	return VerifyWithOpenSSL(t, []byte(python.Stdout), caPEM, "sslserver")
}

// VerifyWithOpenSSL runs `openssl verify -x509_strict` on a certificate, which may be followed by its
// intermediates. The purpose is sslserver or sslclient.
func VerifyWithOpenSSL(t T, chainPEM, caPEM []byte, purpose string) error {
	t.Helper()
	dir := t.TempDir()
	chain := WriteFile(t, dir, "chain.crt", chainPEM)
	return commandError("openssl verify", Run(t, nil, "", SystemProgram(t, "openssl"), "verify", "-x509_strict", "-purpose", purpose,
		"-no-CApath", "-CAfile", WriteFile(t, dir, "ca.crt", caPEM), "-untrusted", chain, chain))
}

func commandError(name string, out Output) error {
	if out.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s exited with %d: %s", name, out.Code, strings.TrimSpace(out.Stderr))
}
