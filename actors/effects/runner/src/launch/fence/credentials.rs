//! Where the user keeps credentials. Stores are hidden, and tools' settings are shown without their tokens.

use std::path::{Path, PathBuf};
use std::{env, fs};

use marina_engine::base::text::decode;
use marina_process::Fence;

use crate::Runner;

/// Each has its place under the home folder, and is hidden whole.
const STORES: &str = ".ssh .gnupg .netrc .pgpass .my.cnf .password-store .vault-token .local/share/keyrings \
    .aws .azure .oci .kube .docker/config.json .boto .s3cfg .terraform.d/credentials.tfrc.json .pulumi/credentials.json \
    .fly/config.yml .config/gcloud .config/doctl .config/rclone .config/op .config/sops .config/containers/auth.json \
    .git-credentials .git-credential-cache .cache/git/credential .config/git/credentials .config/gh .config/hub \
    .config/glab-cli .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials \
    .composer/auth.json .config/composer/auth.json .config/pypoetry/auth.toml .local/share/uv/credentials \
    .m2/settings-security.xml .nuget/NuGet .cache/huggingface/token .cache/huggingface/stored_tokens \
    .mozilla .thunderbird .pki .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge \
    .config/vivaldi .config/opera .config/Slack .config/Code .config/Cursor .cache/mozilla .cache/google-chrome \
    .cache/chromium snap/firefox snap/chromium .var/app \
    .marina .claude .claude.json .codex .gemini .cursor .factory .continue .aider.conf.yml .copilot .pi/agent \
    .config/github-copilot .config/opencode .local/share/opencode .config/goose \
    .bash_history .zsh_history .python_history .psql_history .mysql_history .local/share/fish .env";
/// Variables that move a store, each with the part of that place which is the store.
const MOVED_STORES: [(&str, &str); 11] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("CLOUDSDK_CONFIG", ""),
    ("KUBECONFIG", ""),
    ("GNUPGHOME", ""),
    ("NETRC", ""),
    ("CODEX_HOME", ""),
    ("CLAUDE_CONFIG_DIR", ""),
    ("DOCKER_CONFIG", "config.json"),
    ("CARGO_HOME", "credentials.toml"),
    ("CARGO_HOME", "credentials"),
];
/// Under the home folder, the settings that name package registries.
const OF_REGISTRIES: &str = ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .pip/pip.conf .config/pip/pip.conf \
    .config/uv/uv.toml .condarc .cargo/config.toml .cargo/config .config/go/env .m2/settings.xml .gemrc .bundle/config";
const MOVED_SETTINGS: [(&str, &str); 5] = [
    ("NPM_CONFIG_USERCONFIG", ""),
    ("npm_config_userconfig", ""),
    ("PIP_CONFIG_FILE", ""),
    ("UV_CONFIG_FILE", ""),
    ("CARGO_HOME", "config.toml"),
];
const OF_THE_MACHINE: [&str; 5] =
    ["/etc/pip.conf", "/etc/npmrc", "/usr/local/etc/npmrc", "/etc/uv/uv.toml", "/etc/gemrc"];
/// Other files under the home folder that people put tokens in.
const WITH_TOKENS: &str = ".gitconfig .config/git/config .gradle/gradle.properties";
const OF_SHELLS: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish/config.fish";

pub(super) fn stores() -> impl Iterator<Item = PathBuf> {
    in_home(STORES).chain(moved(&MOVED_STORES))
}

pub(super) fn registry_settings() -> impl Iterator<Item = PathBuf> {
    in_home(OF_REGISTRIES).chain(moved(&MOVED_SETTINGS)).chain(OF_THE_MACHINE.map(PathBuf::from))
}

/// Only the files that have something to take out.
pub(super) fn settings_without_tokens(runner: &Runner) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = registry_settings()
        .chain(in_home(WITH_TOKENS))
        .chain(in_home(OF_SHELLS))
        .chain(runner.guarded().git_settings());
    let replace = |path: PathBuf| {
        let text = read(&path)?;
        let rest = without_tokens(&text);
        // Only a whole fence keeps a command from the network, and only that goes through the proxy for it.
        let rest = if Fence::is_whole() { without_proxies(&rest) } else { rest };
        Some(rest).filter(|rest| *rest != text).map(|rest| (path, rest.into_bytes()))
    };
    paths.filter_map(replace).collect()
}

/// What a shell finds in one of the project's credential files.
pub(crate) fn stand_in(path: &Path) -> Vec<u8> {
    match read(path).filter(|_| path.ends_with(".npmrc")) {
        Some(text) => without_proxies(&without_tokens(&text)).into_bytes(),
        None => {
            b"# Marina keeps this credential file from the shell. The project's checks do get it.\n".to_vec()
        }
    }
}

pub(super) fn read(path: &Path) -> Option<String> {
    path.is_file().then(|| fs::read(path).ok()).flatten().map(|bytes| decode(&bytes))
}

pub(super) fn without_tokens(text: &str) -> String {
    let setting = pattern!(
        r"(?xim) (?s: <servers> .*? </servers> | <password> .*? </password> )
        | ^ [^\[\n=]*? ( token | passw | secret | _auth | authident | credentials? | extraheader | [_.-]key | _(pat|pass|pwd)\b | apikey )
            [\w.-]* \x22? \x20* [=:] .* \n?
        | ^ BUNDLE_\w+__\w+: \x20 \x22? [^\s/:]+ : [^/] .* \n?"
    );
    without_accounts(&setting.replace_all(text, ""))
}

/// A proxy would lead on to any host. Go's `GOPROXY` is a registry.
pub(super) fn without_proxies(text: &str) -> String {
    let setting = pattern!(
        r"(?xim) (?s: <proxies> .*? </proxies> ) | ^ [^\[\n=]*? (\b|_)proxy [\w.-]* \x22? \x20* [=:] .* \n?"
    );
    setting.replace_all(text, "").into_owned()
}

/// Takes the name and password out of each web address.
pub(super) fn without_accounts(text: &str) -> String {
    pattern!(r"(https?://)[^\s/]+@").replace_all(text, "$1").into_owned()
}

pub(super) fn in_home(names: &'static str) -> impl Iterator<Item = PathBuf> {
    let (home, settings) = (env::home_dir(), env::var_os("XDG_CONFIG_HOME").map(PathBuf::from));
    names.split_whitespace().flat_map(move |name| {
        let moved =
            settings.as_ref().zip(name.strip_prefix(".config/")).map(|(folder, name)| folder.join(name));
        home.as_ref().map(|home| home.join(name)).into_iter().chain(moved)
    })
}

fn moved(places: &[(&str, &str)]) -> impl Iterator<Item = PathBuf> {
    let place = |(variable, part): &(&str, &str)| {
        let named = PathBuf::from(env::var_os(variable)?);
        named.is_absolute().then(|| named.iter().chain(Path::new(part)).collect())
    };
    places.iter().filter_map(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_keep_their_registries_and_lose_their_tokens() {
        for (text, rest) in [
            (
                "registry=https://r.example/\r\n//r.example:8443/:_authToken=abc\r\nfund=false",
                "registry=https://r.example/\r\nfund=false",
            ),
            (
                "[global]\nindex-url = https://me:pw@r.example/simple\nproxy = http://p:1\n",
                "[global]\nindex-url = https://r.example/simple\n",
            ),
            ("[registries.own]\ntoken = \"abc\"\n", "[registries.own]\n"),
            ("GOPROXY=https://r.example\n", "GOPROXY=https://r.example\n"),
            ("<a><servers>\n<password>pw</password></servers><mirrors/></a>", "<a><mirrors/></a>"),
            ("[http \"https://h/\"]\n\textraheader = AUTHORIZATION: basic abc\n", "[http \"https://h/\"]\n"),
            ("export OPENAI_API_KEY=abc\nexport GH_PAT=abc\nexport EDITOR=vi\n", "export EDITOR=vi\n"),
            ("BUNDLE_GEMS__EXAMPLE__COM: \"me:pw\"\nBUNDLE_JOBS: \"4\"\n", "BUNDLE_JOBS: \"4\"\n"),
        ] {
            assert_eq!(without_proxies(&without_tokens(text)), rest);
        }
    }
}
