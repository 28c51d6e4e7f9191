//! Tokens, spelled one way whatever the quotes and digit separators, and the few ways of dividing a run of them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\d*\.?\d*(?:[eE][-+]?\d+)?)(?:[iuf]\d+|[iu]size|[nL])?$").expect("it is valid"));
/// A place in a format string that is filled in.
pub(super) static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%(\(\w+\))?[-+#.\d]*[sdrfvqx]|\{\w*(![rs])?(:[^{}\s]*)?\}").expect("it is valid"));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\(x[[:xdigit:]]{2}|u[dD][[:xdigit:]]{3}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|u\{[[:xdigit:]]+\}|[\nnt"'\\])"#)
        .expect("it is valid")
});
static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d[\w.]*|\w+|[=!<>]==?|&&|\|\||::|=>|->|[^\s;]"#)
        .expect("it is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Name,
    Text,
    Number,
    /// `true`, `false` or `null`.
    Constant,
    /// Keywords and punctuation.
    Sign,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) text: Rc<str>,
    pub(super) sort: Sort,
    pub(super) bytes: Range<usize>,
    /// The step that bound the variable in whose place it stands.
    pub(super) local: Option<usize>,
}

impl Token {
    pub(super) fn new(sort: Sort, text: &str, bytes: Range<usize>) -> Self {
        Self { text: text.into(), sort, bytes, local: None }
    }

    pub(super) fn sign(text: &str) -> Self {
        Self::new(Sort::Sign, text, 0..0)
    }

    /// Anything but a string.
    pub(super) fn word(source: &str, is_named: bool, bytes: Range<usize>) -> Self {
        let (sort, text) = match source.trim_start_matches('$') {
            "true" | "True" => (Sort::Constant, "true".into()),
            "false" | "False" => (Sort::Constant, "false".into()),
            "null" | "None" | "nil" | "undefined" => (Sort::Constant, "null".into()),
            _ if source.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit()) => {
                (Sort::Number, number(source))
            }
            _ if is_named && source.contains(char::is_alphanumeric) => (Sort::Name, source.into()),
            _ => (Sort::Sign, source.into()),
        };
        Self::new(sort, &text, bytes)
    }

    pub(super) fn string(source: &str, bytes: Range<usize>) -> Self {
        let quoted = source.trim_start_matches(|it: char| it.is_alphabetic() || it == '#').trim_end_matches('#');
        let is_raw = source.starts_with(['r', 'R']) || source.starts_with("br");
        let width = if quoted.len() >= 6 && ["\"\"\"", "'''"].iter().any(|it| quoted.starts_with(it)) { 3 } else { 1 };
        let inner = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or(quoted);
        Self::new(Sort::Text, &if is_raw { inner.into() } else { unescaped(inner) }, bytes)
    }

    pub(super) fn is(&self, text: &str) -> bool {
        self.sort != Sort::Text && &*self.text == text
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub(super) fn is_name(&self) -> bool {
        self.sort == Sort::Name
    }

    pub(super) fn is_value(&self) -> bool {
        matches!(self.sort, Sort::Text | Sort::Number | Sort::Constant)
    }

    pub(super) fn is_constant(&self) -> bool {
        self.sort == Sort::Constant
    }

    pub(super) fn is_capitalised(&self) -> bool {
        self.is_name() && self.text.starts_with(char::is_uppercase)
    }

    /// Whether it says which part of a value a variable was given, as `err` gets the second in `got, err := f()`.
    pub(super) fn is_place(&self) -> bool {
        self.sort == Sort::Sign && self.text.starts_with('#')
    }

    /// What a field that is left out holds.
    pub(super) fn is_zero(&self) -> bool {
        self.text.is_empty() || self.is_any(&["0", "0.0", "false", "null"])
    }

    pub(super) fn same_value(&self, other: &Self) -> bool {
        let is_number = self.sort == Sort::Number;
        self.sort == other.sort
            && (self.text == other.text
                || (is_number && self.text.trim_end_matches(".0") == other.text.trim_end_matches(".0")))
    }

    pub(super) fn number(&self) -> Option<f64> {
        self.text.parse().ok().filter(|_| self.sort == Sort::Number)
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.sort == other.sort && self.text == other.text
    }
}

impl Hash for Token {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.sort, &self.text).hash(state);
    }
}

fn number(source: &str) -> String {
    let digits = source.replace('_', "");
    match NUMBER.captures(&digits).map(|found| found.extract::<1>().1[0]) {
        Some(plain) if plain.contains(['.', 'e', 'E']) => {
            plain.parse::<f64>().map_or(digits.clone(), |it| format!("{it:?}"))
        }
        Some(plain) if !plain.starts_with('0') => plain.into(),
        found => {
            let parse = |(start, radix)| u128::from_str_radix(digits.strip_prefix(start)?, radix).ok();
            [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
                .into_iter()
                .find_map(parse)
                .map_or(found.unwrap_or(&digits).into(), |it| it.to_string())
        }
    }
}

pub(super) fn unescaped(text: &str) -> String {
    let meaning = |found: &Captures| match &found[1] {
        "\n" => String::new(),
        "n" => "\n".into(),
        "t" => "\t".into(),
        sign if sign.len() == 1 => sign.into(),
        pair if pair.contains('\\') => {
            let units = pair[1..].split("\\u").filter_map(|unit| u16::from_str_radix(unit, 16).ok());
            String::from_utf16(&Vec::from_iter(units)).unwrap_or_else(|_| found[0].to_lowercase())
        }
        code => {
            let number = u32::from_str_radix(code[1..].trim_matches(['{', '}']), 16).ok();
            number.and_then(char::from_u32).map_or(found[0].to_lowercase(), String::from)
        }
    };
    ESCAPE.replace_all(text, meaning).into()
}

/// Adds a token. A trailing comma is dropped, a minus joins its number, and adjacent strings become one.
pub(super) fn push(tokens: &mut Vec<Token>, mut token: Token) {
    let is_operator = |token: &Token| token.sort == Sort::Sign && depth_change(token) >= 0;
    match &tokens[..] {
        [.., last] if last.is(",") && depth_change(&token) < 0 => drop(tokens.pop()),
        [.., last] if last.sort == Sort::Text && token.sort == Sort::Text => {
            token.text = [&*last.text, &token.text].concat().into();
            tokens.pop();
        }
        [before @ .., minus]
            if minus.is("-") && token.sort == Sort::Number && before.last().is_none_or(is_operator) =>
        {
            token.text = format!("-{}", token.text).into();
            tokens.pop();
        }
        _ => {}
    }
    tokens.push(token);
}

/// The tokens of text that has no syntax tree, such as a doctest. It starts at the byte `start` of its file.
pub(super) fn lex(text: &str, start: usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    for found in LEXEME.find_iter(text) {
        let (source, bytes) = (found.as_str(), start + found.start()..start + found.end());
        let is_string = source.len() > 1 && source.starts_with(['"', '\'']);
        push(&mut tokens, if is_string { Token::string(source, bytes) } else { Token::word(source, true, bytes) });
    }
    tokens
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) fn depth_change(token: &Token) -> i32 {
    i32::from(token.is_any(&["(", "[", "{", "@(", "@{", "$(", "${"])) - i32::from(token.is_any(&[")", "]", "}"]))
}

/// The places of the tokens that are in no brackets, and of the outermost brackets. `::<` opens one too.
pub(super) fn outermost(tokens: &[Token]) -> Vec<usize> {
    let (mut depth, mut angles, mut places) = (0, 0, Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let before = depth;
        depth += depth_change(token);
        if token.is("<") && (angles > 0 || (at > 0 && tokens[at - 1].is("::"))) {
            angles += 1;
        } else if angles > 0 {
            angles -= i32::from(token.is(">")) + 2 * i32::from(token.is(">>"));
        } else if before.min(depth) <= 0 {
            places.push(at);
        }
    }
    places
}

/// The parts between those separators that are in no brackets. None is empty.
pub(super) fn split<'a>(tokens: &'a [Token], separators: &[&str]) -> Vec<&'a [Token]> {
    let ends = outermost(tokens).into_iter().filter(|at| tokens[*at].is_any(separators)).chain([tokens.len()]);
    let mut start = 0;
    ends.map(|end| &tokens[std::mem::replace(&mut start, end + 1)..end]).filter(|part| !part.is_empty()).collect()
}

/// The tokens before the last pair of brackets, and those in it, if it ends them.
pub(super) fn last_group(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    match outermost(tokens)[..] {
        [.., open, close] if close + 1 == tokens.len() && depth_change(&tokens[open]) > 0 => {
            Some((&tokens[..open], &tokens[open + 1..close]))
        }
        _ => None,
    }
}

/// Without the parentheses around the whole, unless they make a tuple.
pub(super) fn bare(mut tokens: &[Token]) -> &[Token] {
    while let Some(([], inner)) = last_group(tokens)
        && tokens[0].is("(")
        && split(inner, &[","]).len() == 1
    {
        tokens = inner;
    }
    tokens
}

pub(super) fn contains(tokens: &[Token], part: &[Token]) -> bool {
    !part.is_empty() && tokens.windows(part.len()).any(|window| window == part)
}

pub(super) fn has_any(tokens: &[Token], texts: &[&str]) -> bool {
    tokens.iter().any(|token| token.is_any(texts))
}

pub(super) fn has_value(tokens: &[Token], value: &Token) -> bool {
    tokens.iter().any(|token| token.same_value(value))
}

/// The last name that is in no brackets: `total` in `cart.total(rate)`.
pub(super) fn last_name(tokens: &[Token]) -> Option<&Token> {
    outermost(tokens).into_iter().map(|at| &tokens[at]).rfind(|token| token.is_name())
}

/// Whether these tokens are one variable, and nothing more.
pub(super) fn is_variable(tokens: &[Token]) -> bool {
    match tokens {
        [first, rest @ ..] if first.local.is_some() => rest.iter().all(|token| token.local == first.local),
        [sign, rest @ ..] if sign.is_any(&["&", "mut"]) => is_variable(rest),
        [_, equals, rest @ ..] if equals.is("=") => is_variable(rest),
        _ => matches!(tokens, [only] if only.is_name()),
    }
}

/// In lower case and without underscores, so that `starts_with` and `startsWith` are alike.
pub(super) fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// The inputs and expected values. The number in `got[0]` is neither.
pub(super) fn values(tokens: &[Token]) -> Vec<&Token> {
    let is_index = |at: usize| match &tokens[at.saturating_sub(2)..tokens.len().min(at + 2)] {
        [of, open, _, close] => {
            (of.is_name() || depth_change(of) < 0 || of.is_place()) && open.is("[") && close.is("]")
        }
        _ => false,
    };
    let places = (0..tokens.len()).filter(|at| tokens[*at].is_value());
    places.filter(|at| tokens[*at].sort != Sort::Number || !is_index(*at)).map(|at| &tokens[at]).collect()
}

/// What is inside the brackets that open at this place.
fn inside(tokens: &[Token], open: usize) -> Option<&[Token]> {
    let mut depth = 0;
    let length = tokens[open..].iter().position(|token| {
        depth += depth_change(token);
        depth == 0
    })?;
    Some(&tokens[open + 1..open + length])
}

/// The arguments, if the token at this place is a name that is called.
pub(super) fn arguments_at(tokens: &[Token], at: usize) -> Option<&[Token]> {
    (tokens[at].is_name() && tokens.get(at + 1)?.is("(")).then(|| inside(tokens, at + 1))?
}

/// Each call, as its name and its arguments.
pub(super) fn calls(tokens: &[Token]) -> impl Iterator<Item = (&Token, &[Token])> {
    (0..tokens.len()).filter_map(|at| Some((&tokens[at], arguments_at(tokens, at)?)))
}

/// What is inside each pair of square or curly brackets.
pub(super) fn lists(tokens: &[Token]) -> Vec<&[Token]> {
    (0..tokens.len()).filter(|at| tokens[*at].is_any(&["[", "{"])).filter_map(|at| inside(tokens, at)).collect()
}

/// What each sum of products comes to, such as `LIMIT - 1` or `2 * 10_000`, if `number` knows all its terms.
pub(super) fn sums(tokens: &[Token], number: impl Fn(&Token) -> Option<f64>) -> Vec<f64> {
    let is_operator = |token: &Token| token.is_any(&["+", "-", "*"]);
    let sum = |run: &[Token]| {
        let (mut total, mut term) = (0.0, number(&run[0])?);
        for pair in run[1..].chunks_exact(2) {
            let next = number(&pair[1])?;
            (total, term) = match &*pair[0].text {
                "*" => (total, term * next),
                "+" => (total + term, next),
                _ => (total + term, -next),
            };
        }
        Some(total + term)
    };
    let runs = tokens.chunk_by(|one, next| is_operator(one) != is_operator(next));
    runs.filter(|run| run.len() > 2).filter_map(sum).collect()
}
