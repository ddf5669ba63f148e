//! Finding the verb that a person means: by its name, by an alias, or by what a slip is nearest to.

use crate::base::refusal::{CommandFault, Refusal};
use crate::base::text::headline;
use crate::verb::fields::first_word;
use crate::verb::row::{Namespace, Verb};
use crate::world::dialect::Dialect;

impl Verb {
    pub(in crate::verb) fn of(namespace: Namespace) -> impl Iterator<Item = &'static Self> {
        Self::all().filter(move |verb| verb.namespace == namespace)
    }

    /// A `code` verb.
    pub(crate) fn named(word: &str) -> Option<&'static Self> {
        Self::named_in(Namespace::Code, word)
    }

    fn named_in(namespace: Namespace, word: &str) -> Option<&'static Self> {
        Self::of(namespace).find(|verb| verb.names().any(|name| name.eq_ignore_ascii_case(word)))
    }

    /// The verbs whose name starts with `word`.
    pub(crate) fn starting_with(namespace: Namespace, word: &str) -> impl Iterator<Item = &'static Self> {
        Self::of(namespace).filter(move |verb| first_word(verb.name).0.eq_ignore_ascii_case(word))
    }

    pub(in crate::verb) fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// The verb that `text` starts with, and what follows it.
    pub(super) fn starting<'a>(
        namespace: Namespace,
        text: &'a str,
        dialect: &Dialect,
    ) -> Result<(&'static Self, &'a str), Refusal> {
        let (first, rest) = first_word(text);
        let (second, after_second) = first_word(rest);
        let alias = dialect.meaning(first).filter(|_| namespace == Namespace::Code);
        // An alias goes first, so that no new verb changes what it means.
        for word in alias.into_iter().chain([first]) {
            if let Some(verb) = Self::named_in(namespace, &format!("{word} {second}")) {
                return Ok((verb, after_second));
            }
            // In `channel sned x`, the slip is not in the arguments of `channel list`.
            let takes_rest = |verb: &&Self| {
                second.is_empty()
                    || !verb.name.contains(' ')
                    || word.contains(' ')
                    || Self::starting_with(namespace, word).count() < 2
            };
            if let Some(verb) = Self::named_in(namespace, word).filter(takes_rest) {
                return Ok((verb, rest));
            }
        }
        let usages: Vec<String> = Self::starting_with(namespace, first).map(Self::usage).collect();
        Err(match namespace {
            _ if !usages.is_empty() => CommandFault::Usage {
                problem: format!("`{first}` needs one of these words after it."),
                usage: usages.join("\n       "),
            }
            .into(),
            Namespace::Code => Self::unknown(first),
            Namespace::World => Self::unknown_command(first),
        })
    }

    pub(in crate::verb) fn unknown(word: &str) -> Refusal {
        let word = headline(word, 40);
        let nearest = nearest(&word.to_lowercase(), Self::of(Namespace::Code).flat_map(Self::names));
        CommandFault::UnknownVerb { word, nearest }.into()
    }

    pub(in crate::verb) fn unknown_command(word: &str) -> Refusal {
        let word = headline(word, 40);
        let near = |namespace| nearest(&word.to_lowercase(), Self::of(namespace).flat_map(Self::names));
        let nearest = near(Namespace::World)
            .map(str::to_owned)
            .or_else(|| Some(format!("code {}", near(Namespace::Code)?)));
        CommandFault::UnknownCommand { word, nearest }.into()
    }
}

/// The name that `word` is most likely a slip for.
pub(super) fn nearest<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = names.map(|name| (strsim::damerau_levenshtein(word, name), name));
    distances.filter(|(distance, name)| *distance <= (name.len() + 1) / 4).min().map(|(_, name)| name)
}
