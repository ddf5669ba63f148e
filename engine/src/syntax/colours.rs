//! Which parts of a line are keywords, strings, numbers and comments. A diff and a streamed answer show code a line
//! at a time, which no parser can read, so this goes by each grammar's words alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Grammar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Keyword,
    Text,
    Number,
    Comment,
}

pub struct Lexer {
    words: tree_sitter::Language,
    comment: &'static str,
}

impl Lexer {
    /// By a file's name, or by the word after a code fence.
    pub fn of(name: &str) -> Option<Self> {
        let extension = match name.rsplit('.').next()?.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "shell" | "zsh" => {
                return Some(Self { words: tree_sitter_bash::LANGUAGE.into(), comment: "#" });
            }
            "python" => "py".to_owned(),
            "rust" => "rs".to_owned(),
            "ruby" => "rb".to_owned(),
            "javascript" | "typescript" | "json" => "ts".to_owned(),
            "cpp" | "cc" | "hpp" | "c++" => "c".to_owned(),
            "cs" | "kt" => "java".to_owned(),
            other => other.to_owned(),
        };
        let grammar = Grammar::of(&format!(".{extension}"))?;
        let comment = if matches!(grammar, Grammar::Python | Grammar::Ruby) { "#" } else { "//" };
        Some(Self { words: grammar.language(), comment })
    }

    pub fn tokens(&self, line: &str) -> Vec<(Range<usize>, Token)> {
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'\B|//|#|\.?\w+"#)
                .expect("the pattern is a constant")
        });
        let mut tokens = Vec::new();
        for piece in PIECE.find_iter(line) {
            let token = match piece.as_str() {
                text if text == self.comment => {
                    tokens.push((piece.start()..line.len(), Token::Comment));
                    break;
                }
                text if text.starts_with(['"', '\'']) => Token::Text,
                text if text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) => {
                    Token::Number
                }
                text if text.len() > 1
                    && text.chars().all(char::is_alphabetic)
                    && self.words.id_for_node_kind(text, false) != 0 =>
                {
                    Token::Keyword
                }
                _ => continue,
            };
            tokens.push((piece.range(), token));
        }
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    #[test]
    fn each_language_has_its_own_keywords_and_comments() {
        let tokens = |name, line: &'static str| {
            let found = Lexer::of(name).unwrap().tokens(line);
            found.into_iter().map(|(range, token)| (line.get(range).unwrap(), token)).collect::<Vec<_>>()
        };
        assert_eq!(
            tokens("a/b.PY", "return n // 2, '#' # if"),
            [("return", Keyword), ("2", Number), ("'#'", Text), ("# if", Comment)]
        );
        assert_eq!(tokens("rust", "fn f<'a>(x: &'a T) // y"), [("fn", Keyword), ("// y", Comment)]);
    }
}
