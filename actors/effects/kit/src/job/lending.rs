//! This program, with its loader and libraries, so that it runs in an image that has other ones or none.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::channel::{FLAG, MOUNT};

pub(super) struct Lent {
    /// Each file of this machine, with its path under the job's mount.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
    /// What starts Marina inside the container.
    pub(super) words: Vec<String>,
}

pub(super) const LIBRARIES: &str = "lib";

pub(super) fn lend() -> Result<Lent, Error> {
    let program = std::env::current_exe().map_err(Error::system("find Marina's own program"))?;
    let (mut files, mut words) = (vec![(program, Path::new(LIBRARIES).join("marina"))], Vec::new());
    for library in loaded_libraries()? {
        let name = library.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with("ld-") || name.starts_with("ld64.") {
            let folder = format!("{MOUNT}/{LIBRARIES}");
            words = vec![format!("{folder}/{name}"), "--library-path".to_owned(), folder];
        }
        files.push((library, Path::new(LIBRARIES).join(name)));
    }
    words.extend([format!("{MOUNT}/{LIBRARIES}/marina"), FLAG.to_owned()]);
    Ok(Lent { files, words })
}

/// The loaded libraries, by the names that the loader asked for, which those in `/proc/self/maps` need not be.
#[cfg(target_os = "linux")]
fn loaded_libraries() -> Result<Vec<PathBuf>, Error> {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" fn note(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid object, and `found` is the vector below, which outlives the walk.
        unsafe {
            if !(*object).dlpi_name.is_null() {
                let name = OsStr::from_bytes(CStr::from_ptr((*object).dlpi_name).to_bytes());
                (*found.cast::<Vec<PathBuf>>()).push(name.into());
            }
        }
        0
    }
    let mut found = Vec::<PathBuf>::new();
    // SAFETY: see `note`.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut found).cast()) };
    // The first is the program, and one without a path is the kernel's.
    Ok(found.into_iter().skip(1).filter(|path| path.is_absolute()).collect())
}

#[cfg(not(target_os = "linux"))]
fn loaded_libraries() -> Result<Vec<PathBuf>, Error> {
    Err(Error::Unsupported("Kits run only on Linux, since Marina is the first process of each container."))
}
