//! Podman or Docker, as the user has set it up. Checks, sandboxes and Kits all reach it through here.
//! Every call blocks.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use marina_engine::base::text::{head_and_tail, headline};
use marina_engine::isolation::container::{self, Container, Sync};
use marina_engine::project::source::DataRoots;
use marina_process::{Cancel, Captured, Command, Ending, Finished};
use rustix::process::{getegid, geteuid};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempPath;

const QUESTION_TIME: Duration = Duration::from_secs(60);
const PULL_TIME: Duration = Duration::from_secs(3600);
/// Podman ends a container by itself this long after its time limit, in case Marina is no longer there to.
const LAST_RESORT: Duration = Duration::from_secs(10);
const PROGRESS_CHARS: usize = 300;
const REASON_BYTES: usize = 2000;
/// Holds a file for each container that may exist, so that recovery asks the engine only when it must.
const CLAIMS: &str = "containers";
/// For every container that has mounts. SELinux would deny it the user's files, and the other remedy, a new label on
/// each file, would outlast the container and shut other programs out.
pub const MAY_USE_MOUNTS: &str = "--security-opt=label=disable";

/// The operator's settings.
#[derive(Clone, Debug, Default)]
pub struct Containers {
    /// The chosen runtime. Without one, it is Podman if it is installed and else Docker.
    pub runtime: Option<Runtime>,
    /// Shell text that runs before each command.
    pub init: Option<String>,
    pub storage: Option<PathBuf>,
    pub runroot: Option<PathBuf>,
    pub data_roots: DataRoots,
    /// Where the engine starts. Podman leaves a file named `oom` there when a container runs out of memory.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Runtime {
    Podman,
    Docker,
}

pub struct Engine<'a> {
    runtime: Runtime,
    settings: &'a Containers,
}

/// The name of one container. Unless it is released, the container is removed on drop.
pub struct Claim<'a> {
    pub name: String,
    label: String,
    engine: &'a Engine<'a>,
    note: Option<TempPath>,
}

impl Containers {
    pub fn describe(&self, container: &Container) -> Result<container::Engine, String> {
        let engine = self.find()?;
        let info = engine.info()?;
        let storage = match engine.runtime {
            Runtime::Podman => &info["store"]["graphRoot"],
            Runtime::Docker => &info["DockerRootDir"],
        };
        let storage = storage.as_str().unwrap_or_default().to_owned();
        let is_storage_temporary = is_temporary(Path::new(&storage));
        let has_image = engine.has(&container.image);
        Ok(container::Engine {
            program: engine.program(),
            storage,
            is_storage_temporary,
            enforces_limits: engine.enforces_limits(&info),
            has_image,
            workdir_fault: has_image.then(|| engine.enter_workdir(container).err()).flatten(),
        })
    }

    /// An engine that is absent or broken is reported by whatever needs it.
    pub fn ignores_limits(&self) -> bool {
        self.find().is_ok_and(|engine| engine.info().is_ok_and(|info| !engine.enforces_limits(&info)))
    }

    /// The only place that pulls. `progress` gets each line of the engine's.
    pub fn fetch(&self, image: &str, progress: &mut dyn FnMut(&str), cancel: &Cancel) -> Result<(), String> {
        let engine = self.find()?;
        if engine.has(image) {
            return Ok(());
        }
        progress(&format!("pulling {image}"));
        let pull = engine.command().args(["pull", image]).time_limit(PULL_TIME).cancel(cancel);
        let show = |chunk: &[u8]| {
            String::from_utf8_lossy(chunk)
                .lines()
                .filter(|line| !line.starts_with("Error"))
                .for_each(|line| progress(&headline(line, PROGRESS_CHARS)))
        };
        let finished = pull.run(show).map_err(|error| error.to_string())?;
        if finished.ending.success() {
            Ok(())
        } else {
            Err(format!("Cannot pull {image}: {}", last_line(finished.ending, &finished.output)))
        }
    }

    /// Removes the containers that a crash left. None of this folder's may be in use.
    pub fn sweep(&self, cache_dir: &Path) -> Result<(), String> {
        let claims = cache_dir.join(CLAIMS);
        if fs::read_dir(&claims).into_iter().flatten().next().is_none() {
            return Ok(());
        }
        let engine = self.find()?;
        let left =
            engine.ask(&["ps", "--all", "--quiet", &format!("--filter=label={}", label(cache_dir))])?;
        String::from_utf8_lossy(&left).lines().try_for_each(|id| engine.remove(id))?;
        fs::remove_dir_all(&claims).map_err(|error| format!("Cannot clear {}: {error}.", claims.display()))
    }

    pub fn find(&self) -> Result<Engine<'_>, String> {
        let wanted = self.runtime.map_or(vec![Runtime::Podman, Runtime::Docker], |runtime| vec![runtime]);
        let found =
            wanted.iter().find(|runtime| marina_process::trusted_program(runtime.to_string()).is_some());
        let names: Vec<String> = wanted.iter().map(|runtime| format!("`{runtime}`")).collect();
        let missing =
            || format!("A container needs {} on the PATH. Nothing was run on the host.", names.join(" or "));
        found.map(|&runtime| Engine { runtime, settings: self }).ok_or_else(missing)
    }
}

/// What every container gets: no privileges, and limits.
pub fn restrictions(cpus: f64, memory_mb: u32, processes: u32) -> [String; 6] {
    // Docker refuses more than the machine has.
    let cpus = std::thread::available_parallelism().map_or(cpus, |cores| cpus.min(cores.get() as f64));
    [
        "--cap-drop=all".to_owned(),
        "--security-opt=no-new-privileges".to_owned(),
        format!("--pids-limit={processes}"),
        format!("--cpus={cpus}"),
        format!("--memory={memory_mb}m"),
        format!("--memory-swap={memory_mb}m"),
    ]
}

impl Engine<'_> {
    pub fn runtime(&self) -> Runtime {
        self.runtime
    }

    pub fn program(&self) -> String {
        self.runtime.to_string()
    }

    /// The engine keeps the user's environment, for its settings and logins. It passes none of that on.
    pub fn configure(&self, mut command: Command) -> Command {
        let folders = [("--root", &self.settings.storage), ("--runroot", &self.settings.runroot)];
        for (flag, folder) in folders.into_iter().filter(|_| self.runtime == Runtime::Podman) {
            command = command.args(folder.iter().flat_map(|folder| [flag.as_ref(), folder.as_os_str()]));
        }
        if let Some(folder) = &self.settings.folder {
            // If it cannot be made, starting the engine fails with its name.
            drop(fs::DirBuilder::new().recursive(true).mode(0o700).create(folder));
            command = command.cwd(folder);
        }
        command.keep_secrets()
    }

    /// Starts a shell in the workdir as a command would find it: covered by a mount, or as the image has it.
    fn enter_workdir(&self, Container { image, workdir, sync, shell, .. }: &Container) -> Result<(), String> {
        let empty = tempfile::tempdir().map_err(|error| error.to_string())?;
        let (access, script) = match sync {
            Sync::Mount => (
                [
                    self.as_user(),
                    vec![MAY_USE_MOUNTS.to_owned(), format!("--volume={}:{workdir}", empty.path().display())],
                ]
                .concat(),
                ":",
            ),
            Sync::Patch => {
                (Vec::new(), r#"cd "$0" || exit; [ -w . ] || { echo "$0 is not writable" >&2; exit 1; }"#)
            }
        };
        let entrypoint = format!("--entrypoint={shell}");
        let mut arguments =
            vec!["run", "--rm", "--pull=never", "--network=none", "--cap-drop=all", "--workdir=/"];
        arguments.extend(access.iter().map(String::as_str).chain([
            &entrypoint,
            image,
            "-c",
            script,
            workdir,
        ]));
        self.ask(&arguments).map(drop)
    }

    pub fn claim(&self, cache_dir: &Path) -> io::Result<Claim<'_>> {
        let claims = cache_dir.join(CLAIMS);
        fs::create_dir_all(&claims)?;
        let note =
            tempfile::Builder::new().prefix("marina-").rand_bytes(16).tempfile_in(claims)?.into_temp_path();
        let name = note.file_name().unwrap_or_default().display().to_string();
        Ok(Claim { name, label: label(cache_dir), engine: self, note: Some(note) })
    }

    pub fn run_arguments(&self, claim: &Claim, time_limit: Duration) -> Vec<String> {
        let mut arguments: Vec<String> =
            ["run", "--rm", "--pull=never", "--sig-proxy=false", "--log-driver=none"]
                .map(str::to_owned)
                .into();
        arguments.extend([format!("--name={}", claim.name), format!("--label={}", claim.label)]);
        if self.runtime == Runtime::Podman {
            arguments.push(format!("--timeout={}", (time_limit + LAST_RESORT).as_secs()));
        }
        arguments.extend(self.no_variables().iter().map(|&flag| flag.to_owned()));
        arguments
    }

    /// Keeps Podman's settings from passing the user's variables on. Its remote client, which a Mac has, never passes
    /// them, and rejects the flags that it lacks.
    pub fn no_variables(&self) -> &'static [&'static str] {
        static KNOWN: OnceLock<Vec<&str>> = OnceLock::new();
        let ask = || {
            let help = self.ask(&["run", "--help"]).map(|help| String::from_utf8_lossy(&help).into_owned());
            let is_known =
                |flag: &&str| help.iter().all(|help| help.contains(flag.trim_end_matches("=false")));
            ["--env-host=false", "--http-proxy=false"].into_iter().filter(is_known).collect()
        };
        if self.runtime == Runtime::Podman { KNOWN.get_or_init(ask) } else { &[] }
    }

    /// So that what it writes in a mount is the user's.
    pub fn as_user(&self) -> Vec<String> {
        let keeps_id = self.runtime == Runtime::Podman && !geteuid().is_root();
        let user = format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw());
        [user].into_iter().chain(keeps_id.then(|| "--userns=keep-id".to_owned())).collect()
    }

    /// Says why the command never started in its container.
    pub fn explain(&self, Container { image, .. }: &Container, finished: &Finished) -> String {
        if self.ask(&["images", "--quiet"]).is_ok() && !self.has(image) {
            return format!(
                "the image {image} is not here, and runs never pull. `code workspace runner container` pulls it"
            );
        }
        format!(
            "the container of {image} was not ready for the command: {}",
            last_line(finished.ending, &finished.output)
        )
    }

    pub fn command(&self) -> Command {
        self.configure(Command::new(self.program()).trusted()).time_limit(QUESTION_TIME)
    }

    fn has(&self, image: &str) -> bool {
        self.ask(&["image", "inspect", "--format={{.Id}}", image]).is_ok()
    }

    pub fn remove(&self, name: &str) -> Result<(), String> {
        let at_once: &[&str] = if self.runtime == Runtime::Podman { &["--time=0", "--ignore"] } else { &[] };
        self.ask(&[&["rm", "--force", "--volumes"], at_once, &[name]].concat()).map(drop)
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let Captured { ending, stdout, stderr } =
            self.command().args(arguments).capture().map_err(|error| error.to_string())?;
        if ending.success() {
            Ok(stdout)
        } else {
            let why = last_line(ending, &String::from_utf8_lossy(&stderr));
            Err(format!("`{} {}` failed: {why}", self.runtime, arguments[0]))
        }
    }

    fn info(&self) -> Result<Value, String> {
        serde_json::from_slice(&self.ask(&["info", "--format", "{{json .}}"])?)
            .map_err(|error| format!("Cannot read the answer of `{} info`: {error}.", self.runtime))
    }

    fn enforces_limits(&self, info: &Value) -> bool {
        match self.runtime {
            Runtime::Podman => {
                let host = &info["host"];
                let controls = |name| {
                    host["cgroupControllers"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
                };
                host["security"]["rootless"] == false || ["cpu", "memory", "pids"].into_iter().all(controls)
            }
            Runtime::Docker => {
                ["CpuCfsQuota", "MemoryLimit", "PidsLimit"].iter().all(|name| info[name] == true)
            }
        }
    }
}

impl Claim<'_> {
    /// An engine that ended by itself has removed its container.
    pub fn release(mut self, is_removed: bool) {
        self.note.take_if(|_| is_removed);
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some(note) = self.note.take()
            && self.engine.remove(&self.name).is_err()
        {
            // The next recovery tries again.
            drop(note.keep());
        }
    }
}

fn label(cache_dir: &Path) -> String {
    format!("marina.folder={}", hex::encode(&Sha256::digest(cache_dir.as_os_str().as_encoded_bytes())[..8]))
}

/// An engine's error. It puts the cause at the end of a long line.
pub fn last_line(ending: Ending, output: &str) -> String {
    let line = output.lines().rfind(|line| !line.trim().is_empty());
    line.map_or_else(
        || format!("it {ending}"),
        |line| head_and_tail(line.trim(), REASON_BYTES).replace('\n', " "),
    )
}

fn is_temporary(folder: &Path) -> bool {
    const TMPFS: u64 = 0x0102_1994;
    folder.starts_with("/tmp") || rustix::fs::statfs(folder).is_ok_and(|system| system.f_type as u64 == TMPFS)
}
