//! How well each of some texts answers a query, by the BM25 formula.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

/// How soon further uses of one word stop counting, and how much a long text is marked down. These are the usual values.
const SATURATION: f64 = 1.2;
const WEIGHT_OF_LENGTH: f64 = 0.75;
const COMMON_WORDS: &str = "a about an and are as at be been but by can did do does for from had has have how i if in into is it \
    its me my not of on or our so that the their them then there these they this to was we were what when where which who why \
    will with you your";

/// One score for each text. It is 0 for a text that shares no word with the query.
pub(crate) fn scores(texts: impl Iterator<Item = String>, query: &str) -> Vec<f64> {
    let texts: Vec<Vec<String>> = texts.map(|text| stems(&text)).collect();
    let total = texts.len() as f64;
    let usual_length = texts.iter().map(Vec::len).sum::<usize>().max(1) as f64 / total;
    let mut scores = vec![0.0; texts.len()];
    for wanted in BTreeSet::from_iter(stems(query)) {
        let holders = texts.iter().filter(|text| text.contains(&wanted)).count() as f64;
        let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
        for (score, text) in scores.iter_mut().zip(&texts) {
            let uses = text.iter().filter(|stem| **stem == wanted).count() as f64;
            let length = 1.0 - WEIGHT_OF_LENGTH + WEIGHT_OF_LENGTH * text.len() as f64 / usual_length;
            *score += rarity * uses * (SATURATION + 1.0) / (uses + SATURATION * length);
        }
    }
    scores
}

/// `parse_line` and `lexer.py` are two words each, and `café` is `cafe`.
fn stems(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let text = deunicode::deunicode(text).to_lowercase().replace(['_', '.', ':'], " ");
    let words = text.unicode_words().filter(|word| COMMON_WORDS.split(' ').all(|common| common != *word));
    words.map(|word| stemmer.stem(word).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rare_word_and_a_short_text_count_for_more() {
        let texts = ["Cafés open late", "shops open late", "shops open late on most days", "shops close"];
        let scores = super::scores(texts.into_iter().map(str::to_owned), "the open cafe");
        assert!(scores.is_sorted_by(|a, b| a > b) && scores[3] == 0.0, "{scores:?}");
    }
}
