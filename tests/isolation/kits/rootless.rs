//! Marina and Podman as an ordinary user, who exists only in a mount namespace of the test's own.

use std::os::unix::fs::MetadataExt;

use super::*;

const ID: u32 = 4242;
/// The last command ends the process that keeps the user's namespace.
const AS_USER: &str = r#"base=$0 id=$1 script=$2
(cat /etc/passwd; echo "ada:x:$id:$id::$HOME:/bin/sh") >"$base/passwd"
(cat /etc/group; echo "ada:x:$id:") >"$base/group"
echo ada:200000:65536 | tee "$base/subuid" >"$base/subgid"
mkdir "$base/tools" "$base/user"; touch "$base/tools/marina"
printf '[storage]\ndriver="vfs"\n' >"$base/user/storage.conf"
chmod 755 "$base"; chmod 700 "$base/user"; chown -R "$id:$id" . "$HOME" "$TMPDIR" "$base/user"
for name in passwd group subuid subgid; do mount --bind "$base/$name" "/etc/$name"; done
mount --bind "$MARINA" "$base/tools/marina"; mount --make-rshared /
export CONTAINERS_STORAGE_CONF=$base/user/storage.conf XDG_RUNTIME_DIR=$base/user PATH=$base/tools:/usr/bin:/bin
exec setpriv --reuid "$id" --regid "$id" --clear-groups sh -c '
  tar -C "$0/image" -c . | podman import -q --change "ENV PATH=/bin:/usr/bin" - localhost/test:1 >/dev/null
  sh -ec "$1"; status=$?
  podman rm --all --force --time=0 >/dev/null; podman system migrate >/dev/null; exit $status' "$base" "$script"
"#;

#[test]
fn an_ordinary_user_owns_what_a_job_makes_and_is_told_when_limits_are_ignored() {
    let mut project = Project::loose(&[]);
    let can_be_a_user =
        available(&["unshare", "--mount", "true"]) && available(&["test", "-x", "/usr/bin/newuidmap"]);
    let Some(_podman) = can_be_a_user.then(|| Podman::set_up(&mut project, &[])).flatten() else { return };
    project.set("MARINA", env!("CARGO_BIN_EXE_marina"));
    let script = r#"podman info --format '{{.Host.CgroupControllers}}' >controllers
        digest=$(podman image inspect --format '{{.Digest}}' localhost/test:1)
        marina kit install box --from "localhost/test@$digest" >/dev/null
        marina kit run box -- sh -c 'id -u; touch made ~/kept; box ls ~'
        MARINA_SANDBOX_IMAGE=localhost/test:1 marina -c 'code sandbox start' >sandbox 2>&1"#;
    let mut command = project.program("unshare");
    command.args(["--mount", "sh", "-ec", AS_USER]).arg(project.scratch.path());
    let output = command.args([&ID.to_string(), script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), format!("{ID}\nkept\n"));
    assert_eq!(project.root.join("made").metadata().unwrap().uid(), ID);

    let are_ignored = !["cpu ", "memory", "pids"].iter().all(|one| project.read("controllers").contains(one));
    let said = [String::from_utf8_lossy(&output.stderr).into_owned(), project.read("sandbox")];
    assert_eq!(said.map(|text| text.contains("limits are not enforced")), [are_ignored; 2]);
}
