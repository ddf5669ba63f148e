//! A scripted model server on loopback, for tests.
