//! Scratch directories, through their owner's life and death.
#![cfg(test)]

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use marina_process::{Command, Scratch};

const AWKWARD_NAME: &str = "-a b'\"$(c)*\nd\n";

fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Fills `dir` with what is hard to remove: a closed directory, and a link to a read-only `../kept`.
fn litter(dir: &Path) {
    let kept = dir.with_file_name("kept");
    fs::create_dir_all(kept.join("inner")).unwrap();
    fs::set_permissions(kept.join("inner"), Permissions::from_mode(0o500)).unwrap();
    fs::create_dir_all(dir.join("closed/deep")).unwrap();
    symlink(kept, dir.join("closed/deep/out")).unwrap();
    fs::set_permissions(dir.join("closed/deep"), Permissions::from_mode(0o500)).unwrap();
    fs::set_permissions(dir.join("closed"), Permissions::from_mode(0o000)).unwrap();
}

#[test]
fn a_leftover_gives_way_to_an_empty_private_directory() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("scratch");
    litter(&path);
    let scratch = Scratch::create(path.clone()).unwrap();
    assert_eq!((scratch.path(), mode(&path), fs::read_dir(&path).unwrap().count()), (&*path, 0o700, 0));
}

#[test]
fn drop_removes_read_only_directories_and_follows_no_link() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join(AWKWARD_NAME);
    litter(Scratch::create(path.clone()).unwrap().path());
    assert_eq!((path.exists(), mode(&parent.path().join("kept/inner"))), (false, 0o500));
}

#[test]
fn a_link_or_a_file_is_no_leftover() {
    let parent = tempfile::tempdir().unwrap();
    fs::write(parent.path().join("file"), "mine").unwrap();
    symlink(".", parent.path().join("link")).unwrap();
    for name in ["file", "link"] {
        assert_eq!(Scratch::create(parent.path().join(name)).unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    Scratch::remove_leftover(&parent.path().join("absent")).unwrap();
    assert_eq!(fs::read(parent.path().join("link/file")).unwrap(), b"mine");
}

/// Runs `test` in a second process, and kills that while a stubborn child of its keeps remaking the
/// scratch directory. The child's last act is to create `../ended`.
fn kill_an_owner(test: &str) -> (tempfile::TempDir, PathBuf) {
    if let Some(path) = env::var_os("UNDERSTUDY_SCRATCH") {
        let scratch = Scratch::create(path.into()).unwrap();
        litter(scratch.path());
        let script = r#"trap ': >../ended' TERM; while :; do mkdir -p "$0/busy"; sleep 0.05; done"#;
        let child = Command::new("/bin/sh").args(["-c", &format!("exec 2>/dev/null; {script}")]);
        panic!("{:?}", child.arg(scratch.path()).cwd(scratch.path()).run(|_| {}));
    }
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join(AWKWARD_NAME);
    let mut command = process::Command::new(env::current_exe().unwrap());
    command.args(["--exact", test]).env("UNDERSTUDY_SCRATCH", &path).stdout(Stdio::null());
    let mut owner = command.spawn().unwrap();
    wait_until(|| path.join("busy").exists());
    owner.kill().unwrap();
    owner.wait().unwrap();
    (parent, path)
}

#[test]
fn a_killed_owners_directory_goes_after_its_groups() {
    let (parent, path) = kill_an_owner("a_killed_owners_directory_goes_after_its_groups");
    wait_until(|| !path.exists());
    assert!(parent.path().join("ended").exists());
    assert_eq!(mode(&parent.path().join("kept/inner")), 0o500);
}

#[test]
fn a_restart_gets_the_directory_only_once_the_old_owner_is_swept_up() {
    let (parent, path) = kill_an_owner("a_restart_gets_the_directory_only_once_the_old_owner_is_swept_up");
    let scratch = Scratch::create(path).unwrap();
    assert!(parent.path().join("ended").exists());
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}
