//! What a job's container is made of: its user, its mounts, its variables, and the files that Marina gives it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use marina_container::{Claim, Engine, MAY_USE_MOUNTS, Runtime};
use marina_engine::isolation::kit::SessionRequest;
use marina_process::Guarded;

use super::Job;
use super::guidance::{self, KIT_GUIDE};
use super::lending::{LIBRARIES, Lent, lend};
use crate::Error;
use crate::channel::{
    CALL, COMMANDS, GUIDE, INIT, Launch, MARINA, MOUNT, SOCKET, Setup, TRUST_VARIABLES, Wiring,
};
use crate::files::create_private;

const HOME: &str = "/home/agent";
const PLACEHOLDER: &str = "proxy-managed";
const TRUST: &str = "ca-certificates.pem";
/// The job's user when Marina is root.
const GUEST_ID: u32 = 1000;

pub(super) struct Prepared {
    /// The arguments that follow `run`'s usual ones.
    pub(super) arguments: Vec<String>,
    pub(super) listener: UnixListener,
}

pub(super) fn require_mountable(project: &Path, marina_home: &Path) -> Result<(), Error> {
    let why = if marina_home.starts_with(project) || project.starts_with(marina_home) {
        "it overlaps Marina's home, which holds your secrets. Run the Kit in a project's folder"
    } else if ["/tmp", HOME, MOUNT].iter().any(|own| Path::new(own).starts_with(project)) {
        "the container needs that path for itself. Run the Kit in a project's folder"
    } else {
        return volume(project, project, "rw").map(drop);
    };
    Err(Error::Unmountable { path: project.to_owned(), why })
}

/// `trust` is the certificates that the job is to accept, if the proxy has one of its own.
pub(super) fn prepare(job: &Job, engine: &Engine, trust: Option<&str>) -> Result<Prepared, Error> {
    let (lent, given, guest_home) = (lend()?, job.slot.dir.join("given"), job.kits.guest_home());
    let (limits, project) = (job.limits, &job.request.project.root);
    create_private(&guest_home)?;
    let kits: Vec<String> = job.kits.origins()?.keys().map(ToString::to_string).collect();
    let listener = lay_out(job, &given, &lent, &kits, trust).map_err(Error::io("write in", &given))?;

    let mut arguments =
        marina_container::restrictions(limits.cpus, limits.memory_mb, limits.processes).to_vec();
    arguments.extend(user(engine)?);
    // No storage driver but one can bound a container's own layer, so all that is writable there is this.
    let temporary = format!("--tmpfs=/tmp:rw,exec,mode=1777,size={}m", limits.writable_mb);
    arguments.extend(
        ["--network=none", "--read-only", "--workdir=/", &temporary, MAY_USE_MOUNTS].map(str::to_owned),
    );
    if engine.runtime() == Runtime::Podman {
        arguments.extend(["--read-only-tmpfs=false", "--image-volume=ignore"].map(str::to_owned));
    }
    // An image's own /root would shut the job out of what is mounted below it.
    let is_under_root = project.starts_with("/root") && project != Path::new("/root");
    arguments.extend(is_under_root.then(|| "--tmpfs=/root:mode=755,size=1m".to_owned()));
    arguments.push(volume(&job.files, project, "rw")?);
    // A split job's copy is thrown away, and only a patch comes of it.
    let guarded = if job.files == *project { Guarded::of(project) } else { Guarded::default() };
    let is_mountable =
        |path: &&PathBuf| path.starts_with(project) && path.canonicalize().is_ok_and(|real| real == **path);
    for path in guarded.paths().filter(is_mountable).collect::<BTreeSet<_>>() {
        arguments.push(volume(path, path, "ro")?);
    }
    arguments.push(volume(&guest_home, HOME.as_ref(), "rw")?);
    arguments.push(volume(&given, MOUNT.as_ref(), "ro")?);
    if let Some(place) = guidance::beside_the_project(job) {
        arguments.push(volume(&given.join(GUIDE), &place, "ro")?);
    }
    for (file, place) in &lent.files {
        arguments.push(volume(file, &Path::new(MOUNT).join(place), "ro")?);
    }
    let mut words = lent.words.into_iter().chain([INIT.to_owned()]);
    arguments.extend(words.next().map(|program| format!("--entrypoint={program}")));
    arguments.extend([job.image.id.clone()].into_iter().chain(words));
    Ok(Prepared { arguments, listener })
}

pub(super) fn launch(job: &Job, wiring: Wiring, has_trust: bool) -> Launch {
    let (image, request) = (&job.image, job.request);
    let words = words(job, matches!(wiring, Wiring::Terminal { .. }));
    let mut environment = image.grants.environment.clone();
    let mut set = |name: &str, value: &str| environment.push((name.to_owned(), value.to_owned()));
    let variables = job.credentials.iter().filter_map(|(credential, _)| credential.variable.as_ref());
    variables.for_each(|variable| set(variable, PLACEHOLDER));
    for credential in &image.grants.credentials {
        let is_bound = job.credentials.iter().any(|(bound, _)| bound == credential);
        let service = credential.service.to_uppercase().replace('-', "_");
        set(&format!("SBX_CRED_{service}_MODE"), if is_bound { "apikey" } else { "none" });
    }
    set("HOME", HOME);
    set("WORKSPACE_DIR", &request.project.root.to_string_lossy());
    set("SANDBOX_NAME", request.kit.as_str());
    set("SANDBOX_ID", &job.slot.id);
    set("IS_SANDBOX", "1");
    for name in ["TERM", "COLORTERM"].into_iter().filter(|_| matches!(wiring, Wiring::Terminal { .. })) {
        std::env::var(name).iter().for_each(|value| set(name, value));
    }
    let has_proxy = !image.grants.network.allowed.is_empty();
    if has_proxy {
        // A job's own servers need no proxy. A policy that names loopback means the host's.
        let own =
            ["localhost", "127.0.0.1", "::1"].into_iter().filter(|host| !image.grants.network.names(host));
        let own = own.collect::<Vec<_>>().join(",");
        ["NO_PROXY", "no_proxy"].into_iter().for_each(|name| set(name, &own));
        set("NODE_USE_ENV_PROXY", "1");
    }
    TRUST_VARIABLES.into_iter().filter(|_| has_trust).for_each(|name| set(name, &format!("{MOUNT}/{TRUST}")));
    let setup = Setup { lifecycle: image.grants.lifecycle.clone(), profile: guidance::in_a_directory(job) };
    Launch { words, directory: request.directory.into(), environment, wiring, has_proxy, setup }
}

/// A caller's own arguments take the place of the image's, and a session's follow them.
fn words(job: &Job, has_terminal: bool) -> Vec<OsString> {
    let (image, session) = (&job.image, &job.request.invocation.session);
    let leading: &[&[String]] = match job.arguments[..] {
        _ if session.lists => &[],
        [] if has_terminal => &[&image.entrypoint, &image.command, &image.grants.lifecycle.interactive],
        [_, ..] if *session == SessionRequest::default() => &[&image.entrypoint],
        _ => &[&image.entrypoint, &image.command],
    };
    leading.concat().into_iter().map(Into::into).chain(job.arguments.clone()).collect()
}

/// Says whether the engine, when asked, no longer has the container.
pub(super) fn remove(engine: &Engine, claim: Claim) -> bool {
    let filter = format!("--filter=name={}", claim.name);
    let is_gone = || engine.ask(&["ps", "--all", "--quiet", &filter]).is_ok_and(|left| left.is_empty());
    let is_removed = is_gone() || {
        // It fails if the engine's own removal gets there first.
        drop(engine.remove(&claim.name));
        is_gone()
    };
    claim.release(is_removed);
    is_removed
}

/// On the host a job is you, so that the project is writable and its new files are yours. Inside it is never root.
fn user(engine: &Engine) -> Result<Vec<String>, Error> {
    if !rustix::process::geteuid().is_root() {
        return Ok(engine.as_user());
    } else if engine.runtime() != Runtime::Podman {
        return Err(Error::Unsupported("A job is never root. With Docker, run Marina as another user."));
    }
    // Root and the job's user change places with each other and little else. With ids far from an image's own,
    // overlay storage refuses the mount.
    let after = GUEST_ID + 1;
    let ranges = [
        format!("0:1:{GUEST_ID}"),
        format!("{GUEST_ID}:0:1"),
        format!("{after}:{after}:{}", (1 << 16) - after),
    ];
    let maps = ranges.iter().flat_map(|range| [format!("--uidmap={range}"), format!("--gidmap={range}")]);
    Ok(maps.chain([format!("--user={GUEST_ID}:{GUEST_ID}")]).collect())
}

fn volume(host: &Path, guest: &Path, access: &str) -> Result<String, Error> {
    let unmountable =
        || Error::Unmountable { path: host.to_owned(), why: "its name has a colon, or is not UTF-8" };
    let host = host.to_str().filter(|host| !host.contains(':')).ok_or_else(unmountable)?;
    Ok(format!("--volume={host}:{}:{access}", guest.display()))
}

fn lay_out(
    job: &Job,
    dir: &Path,
    lent: &Lent,
    kits: &[String],
    trust: Option<&str>,
) -> io::Result<UnixListener> {
    [COMMANDS, LIBRARIES].iter().try_for_each(|folder| fs::create_dir_all(dir.join(folder)))?;
    // A mount needs a place, and the engine cannot make one in a read-only folder.
    lent.files.iter().try_for_each(|(_, place)| fs::write(dir.join(place), ""))?;
    let command = |name: &str, words: &str| {
        let path = dir.join(COMMANDS).join(name);
        fs::write(&path, format!("#!/bin/sh\nexec {} {words} \"$@\"\n", lent.words.join(" ")))?;
        fs::set_permissions(path, Permissions::from_mode(0o755))
    };
    command(MARINA, MARINA)?;
    kits.iter().try_for_each(|kit| command(kit, &format!("{CALL} {kit}")))?;
    fs::write(dir.join(GUIDE), guidance::text(job, kits))?;
    job.image.grants.context.content.iter().try_for_each(|text| fs::write(dir.join(KIT_GUIDE), text))?;
    trust.map_or(Ok(()), |trust| fs::write(dir.join(TRUST), trust))?;
    // A socket's path may have only about 100 bytes.
    let short = File::open(dir)?;
    UnixListener::bind(PathBuf::from(format!("/proc/self/fd/{}/{SOCKET}", short.as_raw_fd())))
}
