//! Numbers, strings and operators, so that two spellings of one value are one term.

use crate::term::{Tag, Term};

pub(super) fn number(text: &str) -> Term {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| plain.starts_with(prefix));
    let exact = match radix {
        Some((_, radix)) => u128::from_str_radix(&plain[2..], radix).ok(),
        None => plain.parse().ok(),
    };
    match (exact, plain.parse::<f64>()) {
        (Some(integer), _) => Term::number(integer),
        (None, Ok(real)) if plain.contains(['.', 'e']) => Term::number(real),
        _ => Term::leaf(Tag::Num, &plain),
    }
}

/// Resolves backslash escapes. One that no language here gives a meaning stays as it is.
pub(super) fn unescape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        out.push_str(plain);
        let (character, length) = escape(escaped).unwrap_or((Some('\\'), 0));
        out.extend(character);
        rest = &escaped[length..];
    }
    out + rest
}

fn escape(text: &str) -> Option<(Option<char>, usize)> {
    let code = |from: usize, to: usize| char::from_u32(u32::from_str_radix(text.get(from..to)?, 16).ok()?);
    let (character, length) = match text.chars().next()? {
        '\n' => return Some((None, 1)),
        'n' => ('\n', 1),
        't' => ('\t', 1),
        'r' => ('\r', 1),
        quote @ ('\\' | '\'' | '"' | '`') => (quote, 1),
        'x' => (code(1, 3)?, 3),
        'u' if text.starts_with("u{") => text.find('}').and_then(|end| Some((code(2, end)?, end + 1)))?,
        'u' => (code(1, 5)?, 5),
        'U' => (code(1, 9)?, 9),
        _ => return None,
    };
    Some((Some(character), length))
}

/// A binary operation. `==` is equality of structure; JavaScript names its own two apart.
pub(super) fn binary(operator: &str, left: Term, right: Term) -> Term {
    let of = |tag| Term::of(tag, [left.clone(), right.clone()]);
    match operator {
        "==" => of(Tag::Eq),
        "!=" => of(Tag::Eq).negated(),
        "is" => of(Tag::Same),
        "is not" => of(Tag::Same).negated(),
        "<" => of(Tag::Lt),
        "<=" => of(Tag::Le),
        ">" => Term::of(Tag::Lt, [right, left]),
        ">=" => Term::of(Tag::Le, [right, left]),
        "in" => of(Tag::In),
        "not in" => of(Tag::In).negated(),
        "and" | "&&" => of(Tag::And),
        "or" | "||" => of(Tag::Or),
        _ => Term::op(operator, [left, right]),
    }
}

pub(super) fn unary(operator: &str, operand: Term) -> Term {
    match operator {
        "!" | "not" => Term::of(Tag::Not, [operand]),
        "&" | "*" => operand,
        _ => Term::op(operator, [operand]),
    }
}
