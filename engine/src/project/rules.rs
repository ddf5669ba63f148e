//! What a project's owner has allowed for good: commands by how they start, and hosts.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::base::refusal::FenceFault;
use crate::base::text::headline;
use crate::project::check::Argv;
use crate::project::shell::{Access, PlainLine, Shell};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    /// Commands that start with these words may leave the fence.
    Outside(Argv),
    /// Commands that start with these words are not asked about, where those inside the fence otherwise are.
    Inside(Argv),
    /// A name or an IPv4 address. Without `:<port>` it stands for ports 80 and 443.
    Host(String),
    /// The owner has refused this host, and is not asked again.
    RefusedHost(String),
}

impl Rule {
    pub fn outside(prefix: &str) -> Result<Self, FenceFault> {
        let mut commands = PlainLine::of(prefix).map(|plain| plain.commands).unwrap_or_default();
        let only = commands.pop().filter(|_| commands.is_empty());
        only.map(Self::Outside).ok_or_else(|| FenceFault::BadPrefix(headline(prefix, 80)))
    }

    /// A URL stands for its host.
    pub fn host(text: &str) -> Result<Self, FenceFault> {
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("any://{text}") });
        let host = url.ok().as_ref().and_then(host_of);
        host.map(Self::Host).ok_or_else(|| FenceFault::BadHost(headline(text, 80)))
    }

    /// The rules that would let `shell` and commands like it through.
    pub fn offered_for(shell: &Shell) -> Vec<Self> {
        let commands = governed(shell).into_iter().flatten();
        let rule = if shell.access == Access::Outside { Self::Outside } else { Self::Inside };
        let rules: Option<Vec<Self>> = commands.map(|argv| prefix_of(argv).map(rule)).collect();
        let mut rules = rules.unwrap_or_default();
        rules.dedup();
        rules
    }
}

/// Whether each command of `shell` has a rule.
pub fn cover(rules: &[Rule], shell: &Shell) -> bool {
    let has_rule = |command: &Argv| {
        rules.iter().any(|rule| match rule {
            Rule::Outside(prefix) => {
                command.0.starts_with(&prefix.0)
                    && adds_ignored_files(&command.0) == adds_ignored_files(&prefix.0)
            }
            Rule::Inside(prefix) => shell.access != Access::Outside && command.0.starts_with(&prefix.0),
            Rule::Host(_) | Rule::RefusedHost(_) => false,
        })
    };
    governed(shell).is_some_and(|commands| commands.iter().all(has_rule))
}

pub fn hosts(rules: &[Rule]) -> Vec<String> {
    rules
        .iter()
        .filter_map(|rule| if let Rule::Host(host) = rule { Some(host.clone()) } else { None })
        .collect()
}

/// As a rule names it.
pub fn host_of(url: &Url) -> Option<String> {
    let name = Host::parse(url.host_str()?).ok().filter(|host| !matches!(host, Host::Ipv6(_)))?.to_string();
    let port = url.port().filter(|port| ![80, 443].contains(port)).map(|port| format!(":{port}"));
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_name.then(|| name.trim_end_matches('.').to_owned() + &port.unwrap_or_default())
}

/// No rule lets a command out in a subfolder, where the coder may have made a repository with hooks of its own.
fn governed(shell: &Shell) -> Option<Vec<Argv>> {
    let is_in_place = shell.access != Access::Outside || shell.check.folder.is_empty();
    shell.plain().filter(|_| is_in_place).map(|plain| plain.commands)
}

/// The program and its subcommand. A command that has none, such as `sh -c …`, may do anything, and so may
/// `git config`, so all their words count. A program's name alone is never offered.
fn prefix_of(Argv(mut words): Argv) -> Option<Argv> {
    let is_subcommand =
        |word: &&String| !word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let most = match &words[..] {
        [] | [_] => return None,
        [git, verb, ..] if git == "git" => usize::from(verb != "config" && !adds_ignored_files(&words)),
        _ => 2,
    };
    match words.iter().skip(1).take_while(is_subcommand).count().min(most) {
        0 => {}
        subcommands => words.truncate(1 + subcommands),
    }
    Some(Argv(words))
}

/// Credential files are among those.
fn adds_ignored_files(words: &[String]) -> bool {
    let forces = |word: &String| {
        word.starts_with("--f") || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
    };
    matches!(words, [git, add, rest @ ..] if git == "git" && add == "add" && rest.iter().any(forces))
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside(prefix) => write!(f, "`{prefix} …` may leave the fence"),
            Self::Inside(prefix) => write!(f, "`{prefix} …` runs unasked"),
            Self::Host(host) => write!(f, "{host} may be reached"),
            Self::RefusedHost(host) => write!(f, "{host} is refused, and not asked about"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaving(line: &str) -> Shell {
        Shell { access: Access::Outside, ..Shell::of_line(line.to_owned()) }
    }

    #[test]
    fn a_prefix_carries_nothing_else_out() {
        let rules = [
            Rule::outside("git commit").unwrap(),
            Rule::outside("git add").unwrap(),
            Rule::Inside(Argv::of(&["touch"])),
        ];
        for (line, is_covered) in [
            ("git commit -am 'a && b'", true),
            ("git commit -m a && git commit -m b", true),
            ("git add --refresh fix.py 2>&1", true),
            ("git add -Af .", false),
            ("git commit-tree a", false),
            ("git -c core.editor=evil commit", false),
            ("git commit -m a; touch b", false),
            ("git commit -m a\ntouch b", false),
            ("git commit -m \"$(touch b)\"", false),
        ] {
            assert_eq!(cover(&rules, &leaving(line)), is_covered, "{line}");
        }
    }

    #[test]
    fn the_offered_prefix_is_the_program_with_its_subcommand() {
        let offered = Rule::offered_for(&leaving("git add src && npm run build -- -w && sh -c 'a b'"));
        let expected =
            ["git add", "npm run build", "sh -c 'a b'"].map(|prefix| Rule::outside(prefix).unwrap());
        assert_eq!(offered, expected);
        assert_eq!(
            Rule::offered_for(&leaving("git config a.b c")),
            [Rule::outside("git config a.b c").unwrap()]
        );
        assert_eq!(Rule::offered_for(&leaving("python3")), []);
    }

    #[test]
    fn a_host_is_read_as_people_write_it() {
        for (text, host) in [
            ("Docs.Example.com.", Some("docs.example.com")),
            ("https://me@example.com:443/a", Some("example.com")),
            ("db.example.com:5432", Some("db.example.com:5432")),
            ("*.example.com", None),
            ("two words", None),
        ] {
            assert_eq!(Rule::host(text).ok(), host.map(|host| Rule::Host(host.to_owned())), "{text}");
        }
    }
}
