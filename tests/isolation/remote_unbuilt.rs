//! A build without the `temporal` feature.

use std::io::Write;

use crate::support::project::*;

#[test]
fn remote_verification_names_the_feature_that_it_needs() {
    let project = Project::loose(&[]);
    assert_has(&project.not_ok("code workspace runner temporal"), "--features temporal");
    assert_has(&project.marina(&["worker"]).stderr, "--features temporal");
    // Past the harness, which would hide what a passing test prints.
    std::io::stderr()
        .write_all(b"left out: the tests of remote verification need `--all-features`\n")
        .unwrap();
}
