//! A number or a text, as source and tests write it.

#[derive(Clone, Debug)]
pub(super) struct Literal {
    /// The same however it is written: `0xED`, `237.0` and `"237"` all give `237`. A number has no sign here.
    pub text: String,
    pub number: Option<f64>,
    pub line: u32,
}

impl Literal {
    pub(super) fn text(text: &str, line: u32) -> Self {
        Self { text: text.into(), number: None, line }
    }

    pub(super) fn number(number: f64, line: u32) -> Self {
        Self { text: number.abs().to_string(), number: Some(number), line }
    }

    /// What any code has in it: nothing, 0 and 1.
    pub(super) fn is_trivial(&self) -> bool {
        let is_zero = self.text.contains('0') && self.text.chars().all(|it| "-0.:".contains(it));
        is_zero || ["", "[]", "1"].contains(&self.text.as_str())
    }

    /// Trivial, a single character, or a whole number up to a dozen.
    pub(super) fn is_small(&self) -> bool {
        match self.number {
            Some(number) => number.abs() <= 12.0 && number.fract() == 0.0,
            None => self.is_trivial() || self.text.trim_start_matches('\\').chars().count() <= 1,
        }
    }

    /// Whether it is or holds a number, as `"1h30m"` does. The digit that ends a name, as in `"mp3"`, is none.
    pub(super) fn has_number(&self) -> bool {
        self.text.find(|it: char| it.is_ascii_digit()).is_some_and(|at| at == 0 || at + 1 < self.text.len())
    }

    /// Whether one of its words is a long number, or keeps changing between digits, capitals and small letters.
    /// `378282246` and `eyJ0eXAi` are tokens. `8601`, `sha256` and `utf8mb4` are not.
    pub(super) fn has_token(&self) -> bool {
        let kind = |it: &u8| (it.is_ascii_digit(), it.is_ascii_uppercase());
        let mut words =
            self.text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| it.contains(char::is_numeric));
        words.any(|it| significant_digits(it) > 5 || it.as_bytes().chunk_by(|a, b| kind(a) == kind(b)).count() > 4)
    }
}

/// How many significant digits a whole or decimal number has, or 0 for other text. 999 is as round as 1000.
pub(super) fn significant_digits(text: &str) -> usize {
    let digits = text.replacen('.', "", 1);
    if !digits.bytes().all(|it| it.is_ascii_digit()) {
        return 0;
    }
    if digits.bytes().all(|it| it == b'9') { 1 } else { digits.trim_matches('0').len() }
}

/// The words and numbers in some literals, which stay the same when they are joined, padded or put in another case:
/// `["A", 2]` and `"a-02"` both give `a` and `2`. A literal with none, such as `"()"`, is one word.
pub(super) fn words<'a>(literals: impl IntoIterator<Item = &'a Literal>) -> Vec<String> {
    let mut found = Vec::new();
    for Literal { text, .. } in literals {
        if text.contains(char::is_alphanumeric) {
            for word in text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()) {
                let is_padded = word.len() == 2 && !text.contains('.');
                found.push(word.strip_prefix('0').filter(|_| is_padded).unwrap_or(word).to_lowercase());
            }
        } else {
            found.push(text.clone());
        }
    }
    found
}
