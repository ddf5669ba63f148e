//! A real Podman with a store of its own, and a tiny image in it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::project::{Project, available};

pub(crate) const IMAGE: &str = "localhost/test:1";

/// Removes its containers when dropped, so that the project's folder can go.
pub(crate) struct Podman(std::process::Command);

impl Podman {
    /// The image is BusyBox with `files` added. The engine's own settings lend it this machine's `/usr`, so that it
    /// has the real Python, Node.js and npm.
    pub(crate) fn set_up(project: &mut Project, files: &[(&str, &str)]) -> Option<Self> {
        Self::on_storage("overlay", project, files)
    }

    pub(crate) fn on_storage(driver: &str, project: &mut Project, files: &[(&str, &str)]) -> Option<Self> {
        if !available(&["podman", "--version"]) || !available(&["busybox", "true"]) {
            return None;
        }
        let base = project.scratch.path().to_owned();
        let engine = "[containers]\ndefault_ulimits=[\"nofile=4096:4096\",\"nproc=4096:4096\"]\nvolumes=[\"/usr:/usr:ro\"]\n\
            netns=\"slirp4netns\"\n[engine]\nruntime=\"runc\"\nevents_logger=\"none\"\n";
        let storage = format!(
            "[storage]\ndriver=\"{driver}\"\ngraphroot=\"{0}/graph\"\nrunroot=\"{0}/run\"\n\
             [storage.options.overlay]\nskip_mount_home=\"true\"\n",
            base.display()
        );
        for (variable, text) in [("CONTAINERS_CONF", engine), ("CONTAINERS_STORAGE_CONF", &storage)] {
            fs::write(base.join(variable), text).unwrap();
            project.set(variable, base.join(variable).to_str().unwrap());
        }
        lay_out(&base.join("image"), files);
        let import = r#"tar -C "$0" -c . | podman import -q --change 'ENV PATH=/bin:/usr/bin' - "$1""#;
        let imported =
            project.program("sh").args(["-c", import]).arg(base.join("image")).arg(IMAGE).output().unwrap();
        assert!(imported.status.success(), "{imported:?}");
        let mut removal = project.program("podman");
        removal.args(["rm", "--all", "--force", "--time=0"]);
        Some(Self(removal))
    }

    pub(crate) fn containers(&self, project: &Project) -> usize {
        let listed = project.program("podman").args(["ps", "--all", "--quiet"]).output().unwrap();
        assert!(listed.status.success(), "{listed:?}");
        String::from_utf8(listed.stdout).unwrap().lines().count()
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        drop(self.0.output());
    }
}

fn lay_out(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    fs::create_dir_all(root.join("bin")).unwrap();
    let install = r#"cp "$(command -v busybox)" "$0" && for name in $(busybox --list); do ln -s busybox "$0/$name"; done"#;
    std::process::Command::new("sh").args(["-c", install]).arg(root.join("bin")).output().unwrap();
    for folder in ["lib", "lib64"] {
        symlink(format!("usr/{folder}"), root.join(folder)).unwrap();
    }
}
