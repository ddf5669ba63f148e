//! A sandbox's projects. Each is a Git repository, so that a tree's hash can say whether work was exported.

use marina_engine::base::ids::Label;
use marina_engine::base::limits::ARCHIVE_BYTES;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::PROJECTS;

use crate::{Guest, archive, broken};

const MAX_PATCH_BYTES: u64 = 4 << 20;
/// `tree -A` hashes all that is not ignored, and `tree -u` what is tracked. Neither touches the real index.
/// `whole` is the first, unless other branches or stashes hold commits that HEAD and the remotes lack.
const TREE: &str = r#"export GIT_TERMINAL_PROMPT=0 GIT_CEILING_DIRECTORIES=/workspace/projects
tree() (
  index=$(git rev-parse --git-path index) && copy=$(mktemp -d) || exit
  trap 'rm -rf "$copy"' EXIT
  [ ! -f "$index" ] || cp -p "$index" "$copy/index"
  export GIT_INDEX_FILE=$copy/index
  git add "$1" >"$copy/log" 2>&1 || { cat "$copy/log" >&2; exit 1; }
  git write-tree
)
whole() (
  files=$(tree -A) || exit
  aside=$(git rev-list --branches $(git stash list --format=%H) --not --remotes $(git rev-parse -q --verify HEAD) --) || exit
  if [ -z "$aside" ]; then echo "$files"; else echo $files $aside | git hash-object --stdin; fi
)
"#;
/// A new project is filled under a name that no project can have, and then takes its place in one step.
const STAGED: &str = r#"name=$1; shift
[ ! -e "./$name" ] || { echo "$PWD/$name exists already."; exit 1; }
stage=$PWD/.staged; rm -rf "$stage"; mkdir "$stage" || exit
trap 'rm -rf "$stage"' EXIT
cd "$stage" && fill "$@" && { [ -e .git ] || { git init -q 2>/dev/null && git add -A; }; } || exit
base=$(tree -u) && saved=$(whole) && git update-ref refs/marina/base "$base" || exit
cd .. && mv "$stage" "./$name" && printf '\n%s %s' "$base" "$saved"
"#;

/// Hashes of a project's work.
pub struct ProjectTrees {
    /// The Git tree of its tracked files.
    pub tracked: String,
    /// Equal to `tracked`, unless there are unignored new files, or commits on other branches or in stashes.
    pub whole: String,
}

impl Guest<'_> {
    pub fn init_project(&self, name: &Label) -> Result<ProjectTrees, Refusal> {
        self.stage(name, "git --version >/dev/null", "")
    }

    pub fn clone_project(&self, name: &Label, url: &str) -> Result<ProjectTrees, Refusal> {
        self.stage(name, r#"git -c credential.helper= clone -q -- "$1" ."#, url)
    }

    /// The guest gets an archive that was packed anew from what was checked, so its `tar` cannot read it otherwise.
    pub fn import_project(&self, name: &Label, archive: &[u8]) -> Result<ProjectTrees, Refusal> {
        let (checked, path) =
            (archive::repack(archive)?, format!("/tmp/.marina-{}", uuid::Uuid::new_v4().simple()));
        let uploaded = self.provider.upload(self.address, &path, &checked, self.cancel);
        let imported = uploaded.and_then(|()| self.stage(name, r#"tar -xzf "$1""#, &path));
        drop(self.text("/", r#"rm -f "$1""#, &[&path]));
        imported
    }

    /// The project's trees, with the lines of `git status`.
    pub fn survey_project(&self, name: &Label) -> Result<(ProjectTrees, String), Refusal> {
        let script = format!(
            r#"{TREE} git status --short && tracked=$(tree -u) && whole=$(whole) && printf '\n%s %s' "$tracked" "$whole""#
        );
        trees(&self.text(&directory(name), &script, &[])?)
    }

    pub fn diff_project(&self, name: &Label, base: &str) -> Result<String, Refusal> {
        let script = format!(r#"{TREE} now=$(tree -u) && git diff --no-color --no-ext-diff "$1" "$now""#);
        self.text(&directory(name), &script, &[base])
    }

    /// Between two of its trees.
    pub fn export_patch(&self, name: &Label, base: &str, now: &str) -> Result<Vec<u8>, Refusal> {
        let script = r#"git diff-tree -p --binary "$1" "$2" >"$out""#;
        self.product(&directory(name), script, &[base, now], ("The patch", MAX_PATCH_BYTES))
    }

    /// The archive is refused unless it could be imported again.
    pub fn export_archive(&self, name: &Label) -> Result<Vec<u8>, Refusal> {
        let script = r#"tar -czf "$out" ."#;
        archive::repack(&self.product(&directory(name), script, &[], ("The archive", ARCHIVE_BYTES))?)
    }

    pub fn has_project(&self, name: &Label) -> Result<bool, Refusal> {
        Ok(!self.text("/", r#"[ ! -d "$1" ] || echo yes"#, &[&directory(name)])?.is_empty())
    }

    pub fn delete_project(&self, name: &Label) -> Result<(), Refusal> {
        self.text("/", r#"chmod -R u+w "$1" 2>/dev/null; rm -rf "$1""#, &[&directory(name)]).map(drop)
    }

    fn stage(&self, name: &Label, fill: &str, argument: &str) -> Result<ProjectTrees, Refusal> {
        let script = format!("{TREE} fill() {{ {fill}; }}\n{STAGED}");
        trees(&self.text(PROJECTS, &script, &[&name.0, argument])?).map(|(trees, _)| trees)
    }
}

fn directory(name: &Label) -> String {
    format!("{PROJECTS}/{name}")
}

/// The trees in the output's last line, with what comes before it.
fn trees(output: &str) -> Result<(ProjectTrees, String), Refusal> {
    let is_hash = |text: &str| (40..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit());
    let (before, last) = output.rsplit_once('\n').unwrap_or_default();
    let trees = last.split_once(' ').filter(|(tracked, whole)| is_hash(tracked) && is_hash(whole));
    let (tracked, whole) = trees.ok_or_else(|| broken("The sandbox's Git gave no tree for the project."))?;
    Ok((ProjectTrees { tracked: tracked.to_owned(), whole: whole.to_owned() }, before.trim_end().to_owned()))
}
