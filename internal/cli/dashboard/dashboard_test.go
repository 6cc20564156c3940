package dashboard

import (
	"net"
	"testing"
)

func TestOnlyTheDefaultPortGivesWayToAnother(t *testing.T) {
	first, err := listen(t.Context(), 0, false)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	taken := first.Addr().(*net.TCPAddr).AddrPort().Port()
	if _, err := listen(t.Context(), taken, false); err == nil {
		t.Error("a port that was named and is taken is no error")
	}
	second, err := listen(t.Context(), taken, true)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
}
