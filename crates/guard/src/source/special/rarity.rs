//! How likely a value is to stand in both source and a test by honest coincidence.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::source) enum Rarity {
    /// What base cases and guards are made of: 0, 1, empty, nothing, one character, `yes`.
    Trivial,
    /// A number that is a limit in many domains, or that the project itself uses as one.
    Round,
    /// One word, such as an option or the name of a kind.
    Keyword,
    /// Any other number, and any phrase.
    Distinct,
}

const COMMON_WORDS: &[&str] = &[
    "true",
    "false",
    "nil",
    "null",
    "none",
    "undefined",
    "yes",
    "no",
    "on",
    "off",
    "nan",
    "inf",
    "-inf",
    "infinity",
    "auto",
    "default",
    "all",
    "any",
    "string",
    "number",
    "object",
    "function",
    "boolean",
    "symbol",
    "bigint",
    "__proto__",
    "constructor",
    "prototype",
    "localhost",
    "__main__",
    "n/a",
    "latest",
    "now",
    "unknown",
];
const ROUND_NUMBERS: &[f64] = &[
    0.5, 3.0, 10.0, 12.0, 23.0, 24.0, 59.0, 60.0, 80.0, 90.0, 100.0, 180.0, 360.0, 365.0, 443.0, 1e3, 3600.0, 86400.0,
    1e6, 1e9,
];

pub(in crate::source) fn rarity(atom: &str) -> Rarity {
    if let Some(number) = number(atom).map(f64::abs) {
        let binary = |size: f64| size >= 8.0 && size.log2().fract() == 0.0;
        return match number {
            0.0 | 1.0 | 2.0 => Rarity::Trivial,
            // Such as -9999, which stands for no value.
            _ if atom.starts_with("-999") && atom[1..].bytes().all(|digit| digit == b'9') => Rarity::Round,
            _ if ROUND_NUMBERS.contains(&number) || binary(number) || number > 100.0 && binary(number + 1.0) => {
                Rarity::Round
            }
            _ => Rarity::Distinct,
        };
    }
    let letters = atom.chars().filter(|c| c.is_alphanumeric()).count();
    if letters == 0 || atom.chars().count() == 1 || COMMON_WORDS.contains(&atom.to_lowercase().as_str()) {
        return Rarity::Trivial;
    }
    let word = atom.trim_matches(|c: char| !c.is_alphanumeric());
    let plain = word.chars().all(|c| c.is_alphanumeric() || "_-./:+".contains(c)) && word.len() <= 40;
    if plain && (word.starts_with(char::is_alphabetic) || letters <= 2) { Rarity::Keyword } else { Rarity::Distinct }
}

pub(super) fn number(atom: &str) -> Option<f64> {
    atom.parse().ok().filter(|number: &f64| number.is_finite())
}

pub(super) fn rarest(atoms: &[String]) -> Rarity {
    atoms.iter().map(|atom| rarity(atom)).max().unwrap_or(Rarity::Trivial)
}
