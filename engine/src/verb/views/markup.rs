//! A model's Markdown as a tree of a few plain elements. HTML, links and images stay text.

use pulldown_cmark::{Event, Options, Parser, Tag};
use schemars::JsonSchema;
use serde::Serialize;

/// Deeper elements give only their text, so that no reader of the tree runs out of stack.
const DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Markup {
    Text(String),
    Element {
        tag: &'static str,
        children: Vec<Markup>,
        /// The first number of a list.
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<u64>,
    },
}

impl Markup {
    pub fn parse(text: &str) -> Vec<Self> {
        children(&mut Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH), 0)
    }
}

/// Reads up to the end of the element that has just begun.
fn children(events: &mut Parser, depth: usize) -> Vec<Markup> {
    let (mut nodes, mut too_deep) = (Vec::new(), 0);
    let element = |tag, children| Markup::Element { tag, children, start: None };
    while let Some(event) = events.next() {
        match event {
            Event::Start(_) if depth == DEPTH => too_deep += 1,
            Event::End(_) if too_deep > 0 => too_deep -= 1,
            Event::End(_) => break,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let (label, address) = (children(events, depth + 1), Markup::Text(dest_url.to_string()));
                let shown = (label != [address]).then(|| Markup::Text(format!(" ({dest_url})")));
                nodes.extend(label.into_iter().chain(shown));
            }
            Event::Start(Tag::List(start @ Some(_))) => {
                nodes.push(Markup::Element { tag: "ol", children: children(events, depth + 1), start })
            }
            Event::Start(tag) => nodes.push(element(name_of(&tag), children(events, depth + 1))),
            Event::Code(text) => nodes.push(element("code", vec![Markup::Text(text.to_string())])),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                nodes.push(Markup::Text(text.to_string()))
            }
            Event::Rule => nodes.push(element("hr", Vec::new())),
            _ => nodes.push(element("br", Vec::new())),
        }
    }
    nodes
}

fn name_of(tag: &Tag) -> &'static str {
    match tag {
        Tag::Heading { .. } => "h3",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(_) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "p",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn html_and_links_stay_text_and_depth_is_bounded() {
        assert_eq!(
            json!(Markup::parse("- **a** <b> [c](javascript:d)")),
            json!([{"tag": "ul", "children": [{"tag": "li", "children": [
                {"tag": "strong", "children": ["a"]}, " ", "<b>", " ", "c", " (javascript:d)",
            ]}]}])
        );
        assert_eq!(json!(Markup::parse("3. a"))[0]["start"], 3);
        let deep = json!(Markup::parse(&format!("{} kept", ">".repeat(10_000)))).to_string();
        assert_eq!((deep.matches("blockquote").count(), deep.contains("kept")), (DEPTH, true));
    }
}
