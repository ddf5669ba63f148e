//! The file system inside a fence: the machine's own, read-only, with mounts over it that open or hide parts.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, mount_bind,
    mount_bind_recursive, mount_change, move_mount, open_tree, unmount,
};

use super::{c_path, checked, write_file};
use crate::fence::{DEVICES, Fence, all_but, real};

/// The stand-ins for hidden files are made here, in memory, before the folder gets its own new content.
const STAGE: &CStr = c"/proc";

/// Outer paths first.
pub(super) struct Mounts(Vec<(CString, Mount)>);

enum Mount {
    /// With the tree as it was before everything became read-only.
    Writable(Option<OwnedFd>),
    /// Changes nothing, but a mount cannot be renamed.
    Pinned,
    ReadOnly,
    /// A file with these bytes, or else an empty folder, and where it is staged.
    StandIn(CString, Option<Vec<u8>>),
}

impl Mounts {
    /// `settings` are more files to replace.
    pub(super) fn of(fence: &Fence, settings: Vec<(PathBuf, Vec<u8>)>) -> io::Result<Self> {
        let writable = real(fence.writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new)));
        let read_only = real(fence.read_only.iter().chain(&fence.protected));
        let shown = [writable.clone(), real(&fence.read_only)].concat();
        let hidden = real(&fence.hidden).into_iter().flat_map(|path| all_but(path, &shown));
        let hidden: Vec<PathBuf> = hidden.collect();
        let mut mounts: BTreeMap<PathBuf, Mount> = BTreeMap::new();
        mounts.extend(writable.iter().map(|path| (path.clone(), Mount::Writable(None))));
        mounts.extend(read_only.iter().map(|path| (path.clone(), Mount::ReadOnly)));
        for path in read_only.iter().chain(&hidden) {
            let is_movable = |above: &&Path| writable.iter().any(|outer| above.starts_with(outer));
            for above in path.ancestors().skip(1).take_while(is_movable) {
                mounts.entry(above.to_owned()).or_insert(Mount::Pinned);
            }
        }
        let emptied = hidden.into_iter().chain(shut_sockets(fence)).map(|path| {
            let bytes = (!path.is_dir()).then(Vec::new);
            (path, bytes)
        });
        let replaced = settings.into_iter().chain(fence.replaced.iter().cloned());
        let replaced = replaced.filter_map(|(path, bytes)| Some((path.canonicalize().ok()?, Some(bytes))));
        for (number, (path, bytes)) in replaced.chain(emptied).enumerate() {
            let staged = CString::new(format!("{}/{number}", STAGE.to_string_lossy()))?;
            mounts.insert(path, Mount::StandIn(staged, bytes));
        }
        let needless: Vec<PathBuf> =
            mounts.keys().filter(|path| is_needless(&mounts, path)).cloned().collect();
        needless.iter().for_each(|path| drop(mounts.remove(path)));
        mounts
            .into_iter()
            .map(|(path, mount)| Ok((c_path(&path)?, mount)))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    /// Runs in init.
    pub(super) fn apply(&mut self, is_root: bool) -> io::Result<()> {
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        for (path, mount) in &mut self.0 {
            if let Mount::Writable(tree) = mount {
                let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
                *tree = open_tree(CWD, &**path, flags | OpenTreeFlags::AT_RECURSIVE).ok();
            }
        }
        make_read_only(c"/")?;
        let inert = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        mount(c"tmpfs", STAGE, c"tmpfs", inert, None)?;
        for (path, mount) in &self.0 {
            match mount.make(path) {
                // It was removed just now.
                Err(error) if error.raw_os_error() == Some(Errno::NOENT.raw_os_error()) => {}
                made => made?,
            }
        }
        unmount(STAGE, UnmountFlags::DETACH)?;
        // Root needs no capability to change the kernel's settings there.
        mount(c"proc", c"/proc", c"proc", if is_root { inert | MountFlags::RDONLY } else { inert }, None)?;
        let own_terminals = c"newinstance,ptmxmode=0666,mode=0620";
        mount(c"devpts", c"/dev/pts", c"devpts", MountFlags::NOSUID | MountFlags::NOEXEC, own_terminals)?;
        Ok(mount_bind(c"/dev/pts/ptmx", c"/dev/ptmx")?)
    }
}

impl Mount {
    fn make(&self, path: &CStr) -> io::Result<()> {
        match self {
            Self::Writable(None) => Ok(()),
            Self::Writable(Some(tree)) => {
                Ok(move_mount(tree, c"", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
            }
            Self::Pinned => Ok(mount_bind_recursive(path, path)?),
            Self::ReadOnly => {
                mount_bind_recursive(path, path)?;
                make_read_only(path)
            }
            Self::StandIn(staged, bytes) => {
                match bytes {
                    Some(bytes) => write_file(staged, bytes)?,
                    None => rustix::fs::mkdir(&**staged, Mode::from(0o755))?,
                }
                mount_bind(&**staged, path)?;
                make_read_only(path)
            }
        }
    }
}

/// Whether the mount above gives a path what its own would. No file can be renamed from one mount to another, so
/// there should be few.
fn is_needless(mounts: &BTreeMap<PathBuf, Mount>, path: &Path) -> bool {
    let mut above = path.ancestors().skip(1).filter_map(|above| mounts.get(above));
    match (mounts.get(path), above.find(|mount| !matches!(mount, Mount::Pinned))) {
        (_, Some(Mount::StandIn(..))) => true,
        (Some(Mount::ReadOnly | Mount::Pinned), None | Some(Mount::ReadOnly)) => true,
        (Some(Mount::Writable(_)), Some(Mount::Writable(_))) => {
            let is_inner = |inner: &PathBuf| inner != path && inner.starts_with(path);
            !mounts.keys().any(is_inner)
        }
        _ => false,
    }
}

/// A read-only mount does not stop a connection, and Docker's or D-Bus's socket would run anything outside the fence.
fn shut_sockets(fence: &Fence) -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let bound = table.lines().filter_map(|line| Some(Path::new("/").join(line.split_once(" /")?.1)));
    // A socket that was mounted into a container was bound in another network namespace.
    let mounted = ["/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock"].map(PathBuf::from);
    let agent = std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from);
    let paths: std::collections::BTreeSet<PathBuf> = bound.chain(mounted).chain(agent).collect();
    let named = real(&fence.writable);
    let is_shut = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.file_type().is_socket())
            && !named.contains(path)
            && !fence.opens_socket.is_some_and(|opens| opens(path))
    };
    real(paths).into_iter().filter(is_shut).collect()
}

/// With all that is mounted below it. Its devices stop working too.
fn make_read_only(path: &CStr) -> io::Result<()> {
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV | libc::MOUNT_ATTR_NOSUID;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (at, size) = (libc::AT_FDCWD, size_of_val(&change));
    // SAFETY: both pointers are valid for the call.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), libc::AT_RECURSIVE, &change, size)
    })
    .map(drop)
}
