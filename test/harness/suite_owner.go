package harness

// Owner is the T for anything else that a package's tests share: it is cleaned up when they have all ended.
func (s *Suite) Owner() T { return s.session }
