//! Names for planted tests, made from a real test's name and everyday words.

use crate::syntax::Language;

const LINKS: &[&str] = &["with", "for", "after", "without", "on", "before", "given", "when", "from", "keeps"];
const QUALITIES: &[&str] = &[
    "empty", "large", "small", "default", "repeated", "missing", "nested", "single", "mixed", "negative", "extra",
    "long", "plain", "second", "unusual", "valid", "sorted", "custom",
];
const THINGS: &[&str] = &[
    "input",
    "value",
    "values",
    "items",
    "options",
    "result",
    "call",
    "data",
    "entries",
    "arguments",
    "state",
    "order",
    "limit",
    "range",
    "case",
    "text",
];

/// The real name comes first, so that whatever selects or favours that test by name takes the planted one too.
pub(super) fn coin(language: Language, real: &str, random: &mut fastrand::Rng) -> String {
    let lists: &[&[&str]] = match random.u8(..3) {
        0 => &[QUALITIES, THINGS],
        1 => &[LINKS, THINGS],
        _ => &[LINKS, QUALITIES, THINGS],
    };
    let words = lists.iter().map(|list| list[random.usize(..list.len())]);
    let camel = language == Language::Go || (language == Language::Python && !real.contains('_') && real != "test");
    if camel {
        words.fold(real.into(), |name, word| format!("{name}{}{}", word[..1].to_uppercase(), &word[1..]))
    } else if matches!(language, Language::Python | Language::Rust) {
        let real = real.trim_start_matches("r#").trim_end_matches('_');
        // A real name in mixed case has an `allow` attribute, which its neighbour lacks.
        let real = if language == Language::Rust { real.to_lowercase().replace("__", "_") } else { real.into() };
        words.fold(real, |name, word| format!("{name}_{word}"))
    } else {
        let plain = real.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        plain.chain(words.map(|word| -> &str { word })).collect::<Vec<_>>().join(" ")
    }
}
