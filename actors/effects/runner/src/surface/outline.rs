//! Finds the tests, examples and modules of a Rust file.
//!
//! It works on tokens and not on a syntax tree, so syntax newer than Marina is no obstacle.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use marina_engine::base::text::without_bom;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// Past this depth, recursion over the tokens could overflow the stack.
const MAX_NESTING: usize = 200;
const TEST_ATTRIBUTES: [&str; 7] =
    ["test", "rstest", "test_case", "quickcheck", "proptest", "bench", "wasm_bindgen_test"];

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// The file's text, without a byte-order mark. Every range is into this.
    pub(super) text: &'a str,
    pub(super) tests: Vec<Test>,
    /// Where the items of the file and of each inline module, `impl` and trait lie.
    pub(super) scopes: BTreeMap<String, Range<usize>>,
    pub(super) docs: BTreeMap<String, Docs>,
    /// The file itself is among them, under an empty path.
    pub(super) modules: BTreeMap<String, Module>,
    pub(super) is_only_for_tests: bool,
    pub(super) has_bare_tests: bool,
    /// Macros defined here that expand to tests.
    test_macros: BTreeSet<String>,
    /// How often each name was met in its scope.
    seen: BTreeMap<String, usize>,
}

pub(super) struct Test {
    pub(super) scope: String,
    pub(super) range: Range<usize>,
    /// The test's tokens, without layout and comments.
    pub(super) tokens: String,
    pub(super) defines_macros: bool,
}

pub(super) struct Docs {
    /// Where the item starts.
    pub(super) at: usize,
    pub(super) ranges: Vec<Range<usize>>,
    pub(super) examples: Vec<String>,
}

#[derive(Default)]
pub(super) struct Module {
    pub(super) is_file: bool,
    /// The module's `cfg` and `path` attributes.
    pub(super) conditions: Vec<String>,
}

struct Attribute {
    range: Range<usize>,
    tokens: Vec<TokenTree>,
}

impl<'a> Outline<'a> {
    pub(super) fn of(bytes: &'a [u8]) -> Option<Self> {
        let text = without_bom(std::str::from_utf8(bytes).ok()?);
        let outline = text.parse().ok().filter(is_shallow).map(|tokens| {
            let mut outline = Self { text, ..Self::default() };
            outline.read_scope("", tokens, 0..text.len());
            outline
        });
        // The lexer keeps every text that its thread has read.
        proc_macro2::extra::invalidate_current_thread_spans();
        outline
    }

    fn read_scope(&mut self, scope: &str, tokens: TokenStream, body: Range<usize>) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = tokens.as_slice();
        let inner = take_attributes(&mut rest, true);
        self.is_only_for_tests |= scope.is_empty() && inner.iter().any(Attribute::requires_test);
        self.modules.entry(scope.to_owned()).or_default().conditions.extend(conditions(&inner));
        self.read_docs(format!("{scope}!"), body.start, &inner);
        let start = rest.first().map_or(body.end, |token| token.span().byte_range().start);
        self.scopes.insert(scope.to_owned(), start..body.end);
        while !rest.is_empty() {
            let all = rest;
            let attributes = take_attributes(&mut rest, false);
            let (item, after) = rest.split_at(item_length(rest));
            rest = after;
            self.read_item(scope, &attributes, item, &all[..all.len() - rest.len()]);
        }
    }

    fn read_item(&mut self, scope: &str, attributes: &[Attribute], item: &[TokenTree], all: &[TokenTree]) {
        let (Some(first), Some(last)) = (all.first(), all.last()) else { return };
        let range = first.span().byte_range().start..last.span().byte_range().end;
        let head = without_qualifiers(item);
        let mut words =
            head.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string);
        let (keyword, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let is_macro =
            head.iter().take_while(|it| !matches!(it, TokenTree::Group(_))).any(|it| is_mark(it, '!'))
                && !["fn", "impl", "const", "static", "type"].contains(&keyword.as_str());
        let expands_to_tests = is_macro && (self.test_macros.contains(&keyword) || holds_test(head));
        let is_bare = attributes.iter().any(Attribute::marks_test);
        if is_bare || expands_to_tests || attributes.iter().any(Attribute::requires_test) {
            self.has_bare_tests |= is_bare && scope.is_empty();
            if keyword == "macro_rules" {
                self.test_macros.insert(name);
            }
            let tokens = printed(all).replace("\r\n", "\n").replace("\\r", "");
            let defines_macros =
                keyword == "macro_rules" || attributes.iter().any(|it| it.name() == "macro_use");
            return self.tests.push(Test { scope: scope.to_owned(), range, tokens, defines_macros });
        }
        let body = item.last().and_then(|token| group(token, Delimiter::Brace));
        let label = match keyword.as_str() {
            "impl" => head[..head.len() - 1].iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
            _ => format!("{keyword} {name}"),
        };
        let path = format!("{scope}/{label}");
        let seen = self.seen.entry(path.clone()).or_default();
        *seen += 1;
        let path = format!("{path} {seen}");
        self.read_docs(path.clone(), range.start, attributes);
        if keyword == "mod" {
            self.modules
                .insert(path.clone(), Module { is_file: body.is_none(), conditions: conditions(attributes) });
        }
        if let Some(body) = body.filter(|_| ["mod", "impl", "trait"].contains(&keyword.as_str())) {
            let inside = body.span_open().byte_range().end..body.span_close().byte_range().start;
            self.read_scope(&path, body.stream(), inside);
        }
    }

    fn read_docs(&mut self, item: String, at: usize, attributes: &[Attribute]) {
        let docs = attributes
            .iter()
            .filter(|it| it.name() == "doc" && it.tokens.get(1).is_some_and(|it| is_mark(it, '=')));
        let ranges: Vec<Range<usize>> = docs.map(|attribute| attribute.range.clone()).collect();
        let examples = examples(ranges.iter().filter_map(|range| self.text.get(range.clone())));
        self.docs.insert(item, Docs { at, ranges, examples });
    }
}

impl Attribute {
    /// The last part of its path.
    fn name(&self) -> String {
        let path = self.tokens.iter().take_while(|it| matches!(it, TokenTree::Ident(_)) || is_mark(it, ':'));
        path.last().map(ToString::to_string).unwrap_or_default()
    }

    fn marks_test(&self) -> bool {
        TEST_ATTRIBUTES.contains(&self.name().as_str())
    }

    fn requires_test(&self) -> bool {
        self.name() == "cfg" && requires_test(&self.tokens)
    }
}

/// Whether the arguments of `cfg` or `all` hold only in a test build.
fn requires_test(call: &[TokenTree]) -> bool {
    let Some(arguments) = call.get(1).and_then(|it| group(it, Delimiter::Parenthesis)) else { return false };
    let tokens: Vec<TokenTree> = arguments.stream().into_iter().collect();
    tokens.split(|token| is_mark(token, ',')).any(|predicate| match predicate {
        [TokenTree::Ident(word)] => word == "test" || word == "doctest",
        [TokenTree::Ident(word), _] => word == "all" && requires_test(predicate),
        _ => false,
    })
}

fn conditions(attributes: &[Attribute]) -> Vec<String> {
    let chosen = attributes.iter().filter(|attribute| ["cfg", "path"].contains(&attribute.name().as_str()));
    chosen.map(|attribute| printed(&attribute.tokens)).collect()
}

fn take_attributes(rest: &mut &[TokenTree], inner: bool) -> Vec<Attribute> {
    let mut attributes = Vec::new();
    let length = if inner { 3 } else { 2 };
    while let Some((start, after)) = rest.split_at_checked(length)
        && is_mark(&start[0], '#')
        && (!inner || is_mark(&start[1], '!'))
        && let Some(body) = group(&start[length - 1], Delimiter::Bracket)
    {
        let range = start[0].span().byte_range().start..body.span().byte_range().end;
        attributes.push(Attribute { range, tokens: body.stream().into_iter().collect() });
        *rest = after;
    }
    attributes
}

/// An item ends at a semicolon or, unless it holds an expression or a list of paths, after its braces.
fn item_length(tokens: &[TokenTree]) -> usize {
    let keyword = without_qualifiers(tokens).first();
    let needs_semicolon = keyword.is_some_and(|word| is_word(word, &["const", "static", "type", "use"]));
    let ends = |index: &usize| {
        let is_const_argument =
            tokens.get(index + 1).is_some_and(|it| [',', '>', ';'].iter().any(|&c| is_mark(it, c)));
        is_mark(&tokens[*index], ';')
            || !needs_semicolon && !is_const_argument && group(&tokens[*index], Delimiter::Brace).is_some()
    };
    (0..tokens.len()).find(ends).map_or(tokens.len(), |index| index + 1)
}

fn without_qualifiers(mut item: &[TokenTree]) -> &[TokenTree] {
    while let [first, second, ..] = item
        && (is_word(first, &["pub", "unsafe", "async", "extern", "default"])
            || is_word(first, &["const"]) && is_word(second, &["fn", "unsafe", "async", "extern"])
            || matches!(first, TokenTree::Literal(_))
            || group(first, Delimiter::Parenthesis).is_some())
    {
        item = &item[1..];
    }
    item
}

/// Whether a macro's tokens hold `#[test]`, and no `cfg` that suggests source around it.
fn holds_test(tokens: &[TokenTree]) -> bool {
    let text = printed(tokens);
    pattern!(r"# ?\[ ?test ?\]").is_match(&text) && !pattern!(r"cfg ?\( ?test ?\)").is_match(&text)
}

/// The fenced blocks that rustdoc would compile, and the files that it would include.
fn examples<'a>(comments: impl Iterator<Item = &'a str>) -> Vec<String> {
    let is_rust = pattern!(r"^(?:[ ,]|rust|ignore|no_run|should_panic|compile_fail|edition[0-9]+|E[0-9]+)*$");
    let mut examples = Vec::new();
    let mut open: Option<(bool, String)> = None;
    for line in comments.flat_map(str::lines) {
        let line = line.trim().trim_start_matches(['/', '*', '!']).trim();
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        match &mut open {
            Some(_) if is_fence => examples.extend(open.take().filter(|block| block.0).map(|block| block.1)),
            Some((_, code)) => code.extend(["\n", line]),
            None if is_fence => {
                open = Some((is_rust.is_match(line.trim_start_matches(['`', '~'])), line.to_owned()));
            }
            None if line.starts_with('#') && line.contains("include_str!") => examples.push(line.to_owned()),
            None => {}
        }
    }
    examples.extend(open.filter(|block| block.0).map(|block| block.1));
    examples
}

fn is_shallow(tokens: &TokenStream) -> bool {
    let mut open = vec![tokens.clone().into_iter()];
    while open.len() <= MAX_NESTING {
        match open.last_mut().map(Iterator::next) {
            None => return true,
            Some(None) => drop(open.pop()),
            Some(Some(TokenTree::Group(group))) => open.push(group.stream().into_iter()),
            Some(Some(_)) => {}
        }
    }
    false
}

fn printed(tokens: &[TokenTree]) -> String {
    tokens.iter().cloned().collect::<TokenStream>().to_string()
}

fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.iter().any(|word| ident == word))
}
