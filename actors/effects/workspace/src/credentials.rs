//! Names that usually hold a secret. This is a rule about names, and no scanner of content.

use std::path::Path;

use marina_engine::source::Diff;

const NAMES: [&str; 14] = [
    ".env",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "_netrc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
];
const ENDINGS: [&str; 7] = [".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore"];
const PLACES: [&str; 4] =
    [".aws/credentials", ".docker/config.json", ".kube/config", ".cargo/credentials.toml"];
/// As a part of an `.env.*` name, these mark a file that is meant to be shared.
const EXAMPLE_MARKS: [&str; 4] = ["example", "sample", "template", "dist"];

pub(crate) fn is_shaped(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match name.strip_prefix(".env.") {
        Some(rest) => !rest.split('.').any(|part| EXAMPLE_MARKS.contains(&part)),
        None => {
            NAMES.contains(&name.as_str())
                || ENDINGS.iter().any(|ending| name.ends_with(ending))
                || PLACES.iter().any(|place| place.ends_with(&name) && path.ends_with(place))
        }
    }
}

/// Keeps the header of each such file, and none of its lines.
pub(crate) fn withhold(mut diff: Diff) -> Diff {
    let headers = diff.files.iter().filter(|file| is_shaped(Path::new(&file.path)));
    let headers: Vec<String> = headers.map(|file| format!("diff --git a/{0} b/{0}\n", file.path)).collect();
    let (mut is_withheld, bytes) = (false, diff.text.len());
    let is_shown = |line: &&str| {
        let is_header = line.starts_with("diff --git ");
        is_withheld = if is_header { headers.iter().any(|header| header == line) } else { is_withheld };
        is_header || !is_withheld
    };
    diff.text = diff.text.split_inclusive('\n').filter(is_shown).collect();
    diff.total_bytes -= (bytes - diff.text.len()) as u64;
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_lookalikes() {
        let secret =
            [".env", "api/.env.local", ".ENV", ".npmrc", "tls/site.key", "id_rsa", "a/.aws/credentials"];
        let harmless = [
            ".env.example",
            ".env.local.sample",
            ".env.template",
            "env.py",
            "id_rsa.pub",
            "monkey",
            "config",
        ];
        let shaped: Vec<_> =
            secret.into_iter().chain(harmless).filter(|path| is_shaped(path.as_ref())).collect();
        assert_eq!(shaped, secret);
    }
}
