//! What a search looks for: the query as it stands, or the query as a regex.

use grep_matcher::{LineMatchKind, LineTerminator, Match, Matcher, NoCaptures, NoError};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};

use crate::Error;

/// The two are kept apart, since as one alternation neither could skip ahead to its own rarest text.
#[derive(Clone)]
pub(crate) struct Query {
    literal: RegexMatcher,
    /// The literal from its first special character on. If it was meant as a regex, text lacks that, as is quickly seen.
    tail: RegexMatcher,
    regex: Option<RegexMatcher>,
}

impl Query {
    pub(crate) fn new(query: &str, ignores_case: Option<bool>) -> Result<Self, Error> {
        if query.is_empty() || query.contains('\n') {
            return Err(Error::BadQuery("the query is empty or spans lines".into()));
        }
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(ignores_case.unwrap_or(!query.chars().any(char::is_uppercase)))
            .multi_line(true);
        builder.crlf(true).line_terminator(Some(b'\n'));
        let literal = regex_syntax::escape(query);
        // As a regex, `a || b` matches every line, which would bury the lines that hold it literally.
        let matches_anything =
            |regex: &RegexMatcher| [&b""[..], b"\x01"].iter().all(|s| regex.is_match(s) == Ok(true));
        let regex = regex_syntax::parse(query)
            .ok()
            .filter(|_| literal != query)
            .and_then(|_| builder.build(query).ok());
        let build = |text: &str| {
            builder.build(&regex_syntax::escape(text)).map_err(|error| Error::BadQuery(error.to_string()))
        };
        let (_, tail) = query.split_at(query.find(regex_syntax::is_meta_character).unwrap_or(0));
        Ok(Self {
            literal: build(query)?,
            tail: build(tail)?,
            regex: regex.filter(|regex| !matches_anything(regex)),
        })
    }

    fn readings(&self) -> impl Iterator<Item = &RegexMatcher> {
        [&self.literal].into_iter().chain(&self.regex)
    }
}

impl Matcher for Query {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, haystack: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        Ok(self.readings().filter_map(|reading| reading.find_at(haystack, at).ok()?).min_by_key(Match::start))
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    /// With a line terminator, the searcher goes through many lines at once.
    fn line_terminator(&self) -> Option<LineTerminator> {
        self.readings().map(Matcher::line_terminator).reduce(Option::and).flatten()
    }

    fn find_candidate_line(&self, haystack: &[u8]) -> Result<Option<LineMatchKind>, NoError> {
        let Some(regex) = &self.regex else { return self.literal.find_candidate_line(haystack) };
        let by_regex = regex.find_candidate_line(haystack)?;
        // The search goes on after that line, so to look further would be to look twice.
        let end = by_regex
            .and_then(|found| Some(offset(found) + memchr::memchr(b'\n', &haystack[offset(found)..])?));
        let before = &haystack[..end.unwrap_or(haystack.len())];
        let by_literal =
            if self.tail.is_match(before)? { self.literal.find_candidate_line(before)? } else { None };
        Ok(by_literal.or(by_regex))
    }
}

fn offset((LineMatchKind::Confirmed(at) | LineMatchKind::Candidate(at)): LineMatchKind) -> usize {
    at
}
