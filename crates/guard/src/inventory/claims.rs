//! What an assertion claims, and how strongly. Assertion libraries share their words, so one vocabulary serves all.

use super::tokens::{Sort, Token, bare, depth_change, has_any, last_group, outermost, plain, split};
use crate::classify::words;

/// Words of an assertion's name that say nothing of its strength.
const FILLERS: &str = "assert asserts expect should require to be been have has is that does self t soft resolves \
    list dict tuple sequence multi line strict deep exactly than or not no of np numpy testing chai s suite value \
    must wont refute check";
/// Functions and properties that keep only a part of a value: `sorted(got) == want` no longer checks the order.
const LOSSY: &str = "sorted sort tosorted set frozenset len lower upper casefold tolower toupper tolowercase \
    touppercase strip rstrip lstrip trim trimspace trimend trimstart round floor ceil trunc tofixed abs type typeof \
    bool boolean int min max any anything some unwrapor unwrapordefault keys slice substring take isok issome iserr \
    objectcontaining arraycontaining stringcontaining stringmatching equalfold eqignoreasciicase split fields \
    splitwhitespace replace replaceall sub dedup sum";
const COMPARISONS: &[&str] = &["==", "===", "!=", "!==", "<", "<=", ">", ">=", "is", "in", "instanceof"];
/// Stands for the tolerance of a comparison that names none.
const DEFAULT_TOLERANCE: f64 = 1e-6;

/// The first five are in order of strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Relation {
    /// Truth, a type, a difference, or one of several things.
    Weak,
    /// A bound, a part or a pattern.
    Partial,
    Near,
    /// Equality that converts types.
    Loose,
    Exact,
    Raises,
    /// Only a run can tell.
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) relation: Relation,
    /// Tells apart claims of one relation: `<` and `>`, or `in` and `not in`.
    pub(super) verb: String,
    /// The operand that has the most names.
    pub(super) subject: Vec<Token>,
    pub(super) expected: Vec<Token>,
    /// A tolerance or a bound. The smaller is the stricter.
    pub(super) limit: Option<f64>,
}

impl Claim {
    pub(super) fn expects(&self, constant: &str) -> bool {
        matches!(&self.expected[..], [only] if only.is(constant))
    }

    pub(super) fn expects_constant(&self) -> bool {
        matches!(&self.expected[..], [only] if only.is_constant())
    }

    /// `rows` and 2, of `len(rows) == 2` or `rows.length == 2`.
    pub(super) fn length(&self) -> Option<(&[Token], usize)> {
        let measured = match &self.subject[..] {
            [len, _, measured @ .., _] if len.is("len") => measured,
            [measured @ .., _, length] | [measured @ .., _, length, _, _]
                if length.is_any(&["len", "length", "size"]) =>
            {
                measured
            }
            _ => return None,
        };
        let [length] = &self.expected[..] else { return None };
        Some((measured, length.text.parse().ok()?))
    }
}

/// How a file's assertions are to be read.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    /// A condition can only be true or false.
    pub(super) is_typed: bool,
    /// `==` converts types.
    pub(super) has_loose_operator: bool,
    /// And so does this assertion.
    pub(super) is_loose: bool,
}

fn claim(relation: Relation, verb: &str, operands: &[&[Token]]) -> Claim {
    let names =
        |at: &usize| operands[*at].iter().filter(|it| it.is_name() && !it.text.starts_with(char::is_uppercase)).count();
    let is_open = |at: &usize| operands[*at].iter().any(Token::is_name) && !has_word(operands[*at], "approx");
    let is_built = |at: &usize| {
        let operand = bare(operands[*at]);
        let first = operand.iter().position(|it| depth_change(it) > 0);
        first.is_some_and(|it| operand[it].is("{") || (operand[it].is("[") && (it == 0 || !operand[it - 1].is_name())))
    };
    let is_call = |at: &usize| operands[*at].iter().any(|it| it.is("("));
    let subject = (0..operands.len().min(2))
        .rev()
        .max_by_key(|at| (is_open(at), !is_built(at), is_call(at), names(at)))
        .unwrap_or(0);
    let others = operands.iter().enumerate().filter(|(at, _)| *at != subject);
    let expected = others.flat_map(|(_, operand)| [Token::sign(",")].into_iter().chain(bare(operand).to_vec())).skip(1);
    let verb = if subject > 0 && relation == Relation::Partial { format!("{verb} reversed") } else { verb.into() };
    let subject = operands.get(subject).map(|it| bare(it).to_vec()).unwrap_or_default();
    Claim { relation, verb, subject, expected: expected.collect(), limit: None }
}

/// A bare `fail()`.
pub(super) fn failure(tokens: &[Token]) -> Claim {
    claim(Relation::Unknown, "fail", &[tokens])
}

pub(super) fn opaque(relation: Relation, tokens: &[Token]) -> Claim {
    claim(relation, "", &[tokens])
}

fn has_word(tokens: &[Token], word: &str) -> bool {
    tokens.iter().any(|token| token.is_name() && plain(&token.text) == word)
}

/// The words of [`LOSSY`] that are applied in these tokens.
pub(super) fn lossy(tokens: &[Token]) -> Vec<String> {
    let applied = |(at, token): (usize, &Token)| {
        let is_called = tokens.get(at + 1).is_some_and(|next| next.is("("));
        let is_slice = token.is_any(&[":", ".."])
            && tokens[..at].iter().rfind(|it| depth_change(it) != 0).is_some_and(|it| it.is("["));
        match &*token.text {
            _ if token.is_value() || token.is("Some") => None,
            "length" | "size" if at > 0 && tokens[at - 1].is(".") => Some("len".into()),
            "typeof" | "ANY" | "??" => Some(plain(&token.text)),
            _ if is_slice => Some("slice".into()),
            text => Some(plain(text)).filter(|word| is_called && LOSSY.split(' ').any(|known| known == word)),
        }
    };
    tokens.iter().enumerate().filter_map(applied).collect()
}

impl Dialect {
    /// The claims of an assertion. There are none if it cannot fail.
    pub(super) fn assertion(self, tokens: &[Token]) -> Vec<Claim> {
        if let [keyword, rest @ ..] = tokens
            && keyword.sort == Sort::Sign
            && keyword.is("assert")
        {
            return self.truth(split(rest, &[","]).first().unwrap_or(&rest), true);
        }
        let (receiver, said, mut operands) = call(tokens);
        let has = |word: &str| said.iter().any(|own| own == word);
        let holds = !["not", "ne", "wont", "refute"].into_iter().any(has);
        let verb: Vec<&str> =
            said.iter().map(String::as_str).filter(|it| !FILLERS.split(' ').any(|own| own == *it)).collect();
        let verb = verb.concat();
        if ["raises", "throw", "throws", "rejects", "panics", "panic", "warns"].into_iter().any(has) {
            return vec![opaque(if holds { Relation::Raises } else { Relation::Weak }, tokens)];
        }
        if has("called") || has("awaited") {
            let is_counted = ["once", "times", "not"].into_iter().any(has);
            let relation =
                [Relation::Weak, Relation::Loose, Relation::Exact][usize::from(is_counted) + usize::from(has("with"))];
            operands.splice(..0, Some(receiver).filter(|it| !it.is_empty()));
            let subject = operands.first().map(|it| it.to_vec()).unwrap_or_default();
            return vec![Claim { subject, expected: tokens.to_vec(), ..claim(relation, "called", &[]) }];
        }
        // What follows the operands is a message if it has a string in it.
        let first = |count: usize| -> Vec<&[Token]> {
            let is_message = |it: &[Token]| it.iter().any(|token| token.sort == Sort::Text || token.is("msg"));
            operands
                .iter()
                .enumerate()
                .take_while(|(at, it)| *at < count || !is_message(it))
                .map(|(_, it)| *it)
                .collect()
        };
        let marked = |text: &str| format!("{}{text}", if holds { "" } else { "not " });
        let flavour =
            ["strict", "deep", "be", "is", "exactly"].into_iter().filter(|it| has(it)).collect::<Vec<_>>().join(" ");
        let [null, length] = [Token::word("null", true, 0..0), Token::word("length", true, 0..0)];
        let is_binary = (has("be") || has("is")) && operands.len() > 1;
        let mut claims = match (verb.strip_suffix('f').unwrap_or(&verb), &operands[..]) {
            ("" | "ok" | "true" | "truthy", [only, ..]) if !(verb.is_empty() && is_binary) => self.truth(only, holds),
            ("false" | "falsy", [only, ..]) => self.truth(only, !holds),
            ("" | "equal" | "equals" | "eq" | "ne" | "eql" | "same", [_, _, ..]) => {
                let is_loose = self.is_loose && !has("strict");
                let flavour = if has("expect") && has("equal") { format!("{flavour} expect") } else { flavour };
                self.equality(&first(2), holds, if is_loose { Relation::Loose } else { Relation::Exact }, &flavour)
            }
            ("streq" | "doubleeq" | "floateq", [_, _]) => self.equality(&operands, holds, Relation::Exact, ""),
            ("lt" | "le" | "gt" | "ge", [left, right]) if holds => {
                let sign = [if verb.starts_with('g') { ">" } else { "<" }, if verb.ends_with('e') { "=" } else { "" }];
                vec![bound(left, &sign.concat(), right)]
            }
            ("none" | "nil" | "null" | "undefined", [only, ..]) => {
                self.equality(&[only, &[null]], holds, Relation::Exact, "is")
            }
            ("error", [only, ..]) if !has("is") => self.equality(&[only, &[null]], has("no"), Relation::Exact, ""),
            ("length" | "len", [only, count, ..]) => {
                self.equality(&[&[only, &[Token::sign("."), length][..]].concat(), count], holds, Relation::Exact, "")
            }
            (
                "almostequal" | "near" | "close" | "closeto" | "indelta" | "inepsilon" | "allclose",
                [_, _, rest @ ..],
            ) if holds => {
                let is_digits = has("almost") || has("expect") && !has("near");
                vec![Claim { limit: tolerance(&rest.concat(), is_digits), ..claim(Relation::Near, "", &first(2)) }]
            }
            ("greater" | "greaterequal" | "above" | "less" | "lessequal" | "below", [left, right, ..]) if holds => {
                let sign = if verb.starts_with(['g', 'a']) { ">" } else { "<" };
                vec![bound(left, &format!("{sign}{}", if has("equal") { "=" } else { "" }), right)]
            }
            (
                "in" | "contain" | "contains" | "include" | "includes" | "match" | "matches" | "regex" | "regexp"
                | "like" | "partialequal" | "matchobject" | "countequal" | "elementsmatch" | "errorcontains" | "subset"
                | "containequal" | "startwith" | "endwith" | "stringstartswith" | "stringendswith" | "property",
                [_, _, ..],
            ) => vec![claim(Relation::Partial, &marked(&verb), &first(2))],
            ("instance" | "kind" | "type" | "a" | "an", [_, _, ..]) => {
                vec![claim(Relation::Weak, &marked("instance"), &first(2))]
            }
            ("defined" | "exist" | "empty" | "nullempty" | "zero", [_, ..]) => {
                let is_exact = holds != verb.starts_with(['d', 'x']) && verb != "exist";
                vec![claim(if is_exact { Relation::Exact } else { Relation::Weak }, &marked(&verb), &first(1))]
            }
            _ => return vec![opaque(Relation::Unknown, tokens)],
        };
        // An `assert` of the test's own making is not the library's.
        if receiver.iter().any(|token| token.local.is_some()) {
            claims.iter_mut().for_each(|claim| claim.verb.extend(receiver.iter().map(|token| &*token.text)));
        }
        claims
    }

    /// The claims of each assertion in code that has no syntax tree, such as a macro's body.
    pub(super) fn assertions_in(self, tokens: &[Token]) -> Vec<Claim> {
        let starts = (0..tokens.len()).filter(|at| tokens[*at].is_name() && tokens[*at].text.starts_with("assert"));
        let calls = starts.map(|at| &tokens[at..]).map(|rest| &rest[..outermost(rest).get(3).map_or(0, |end| end + 1)]);
        calls.flat_map(|call| self.assertion(call)).collect()
    }

    /// The claims that a condition is true, or that it is false.
    pub(super) fn truth(self, tokens: &[Token], holds: bool) -> Vec<Claim> {
        /// Longer runs of `not` and `and` are not taken apart.
        const MOST_PARTS: usize = 400;
        let tokens = bare(tokens);
        let outer = outermost(tokens);
        let whole = |relation| vec![claim(relation, if holds { "" } else { "not" }, &[tokens])];
        if outer.len() > MOST_PARTS
            || outer.iter().any(|at| tokens[*at].is_any(&["if", "?", "=>", "lambda"]) && !self.is_typed)
        {
            return whole(Relation::Weak);
        }
        for (separators, is_all) in [(["or", "||"], !holds), (["and", "&&"], holds)] {
            let parts = split(tokens, &separators);
            if parts.len() > 1 {
                let claims: Vec<_> = parts.iter().map(|part| self.truth(part, holds)).collect();
                // `row.fails || got == row.want` is one comparison, for the rows that have no flag.
                let is_flag = |part: &[Token]| {
                    part.iter().any(Token::is_name) && !part.iter().any(|it| it.is_any(COMPARISONS) || it.is("("))
                };
                let mut compared =
                    claims.iter().zip(&parts).filter(|(_, part)| !is_flag(part)).map(|(claims, _)| claims);
                return match (compared.next().map(Vec::as_slice), compared.next()) {
                    _ if is_all => claims.concat(),
                    (Some([only]), None) => {
                        vec![Claim { verb: "or".into(), expected: tokens.to_vec(), ..only.clone() }]
                    }
                    _ => whole(Relation::Weak),
                };
            }
        }
        let signs: Vec<usize> = outer.into_iter().filter(|at| tokens[*at].is_any(COMPARISONS)).collect();
        match tokens {
            [not, rest @ ..] if not.is("not") || (not.is("!") && signs.is_empty()) => self.truth(rest, !holds),
            [only] if only.is_value() && only.local.is_none() && only.is_zero() != holds => Vec::new(),
            [only] if only.is_value() && only.local.is_none() => vec![failure(&[Token::sign("fail")])],
            _ if signs.len() > 1 && !holds => whole(Relation::Weak),
            _ if signs.is_empty() => self.predicate(tokens, holds),
            _ => {
                let starts = [0].into_iter().chain(signs.iter().map(|at| at + 1));
                let sides: Vec<_> = starts
                    .zip(signs.iter().copied().chain([tokens.len()]))
                    .map(|(start, end)| &tokens[start..end])
                    .collect();
                let each = signs.iter().zip(sides.windows(2));
                each.flat_map(|(at, sides)| self.comparison(sides[0], &tokens[*at].text, sides[1], holds)).collect()
            }
        }
    }

    fn comparison(self, left: &[Token], sign: &str, right: &[Token], holds: bool) -> Vec<Claim> {
        let equal = if self.has_loose_operator { Relation::Loose } else { Relation::Exact };
        match (left, sign, right) {
            ([left @ .., not], "in", _) if not.is("not") => self.comparison(left, sign, right, !holds),
            (_, "is", [not, right @ ..]) if not.is("not") => self.comparison(left, sign, right, !holds),
            (_, "==" | "!=", _) => self.equality(&[left, right], holds == (sign == "=="), equal, ""),
            (_, "===" | "!==", _) => self.equality(&[left, right], holds == (sign == "==="), Relation::Exact, "strict"),
            (_, "is", _) => self.equality(&[left, right], holds, Relation::Exact, "is"),
            (_, "in", _) => vec![claim(Relation::Partial, if holds { "in" } else { "not in" }, &[left, right])],
            (_, "instanceof", _) => {
                vec![claim(Relation::Weak, if holds { "instance" } else { "not instance" }, &[left, right])]
            }
            _ if holds => vec![bound(left, sign, right)],
            _ => {
                let opposite =
                    [("<", ">="), ("<=", ">"), (">", "<="), (">=", "<")].into_iter().find(|(own, _)| *own == sign);
                vec![bound(left, opposite.map_or(sign, |(_, other)| other), right)]
            }
        }
    }

    fn equality(self, operands: &[&[Token]], holds: bool, relation: Relation, verb: &str) -> Vec<Claim> {
        let (left, right) = (bare(operands[0]), bare(operands[1]));
        // Where any value can be a condition, `x == false` says more than `!x`, unless `x` is itself a comparison.
        for (flag, other) in [(left, right), (right, left)] {
            let is_comparison = outermost(other).iter().any(|at| other[*at].is_any(COMPARISONS));
            if let [flag] = flag
                && flag.is_any(&["true", "false"])
                && (self.is_typed || is_comparison)
            {
                return self.truth(other, holds == flag.is("true"));
            }
        }
        // `cmp.Diff(want, got) == ""`
        if let (Some(([.., name], inner)), [empty]) = (last_group(left), right)
            && let [want, got] = split(inner, &[","])[..]
            && name.is("Diff")
            && empty.text.is_empty()
        {
            return self.equality(&[got, want], holds, relation, verb);
        }
        let is_reflexive = left == right && left.iter().zip(right).all(|(one, other)| one.local == other.local);
        if is_reflexive && holds && matches!(left, [only] if only.is_value() && only.local.is_none()) {
            return Vec::new();
        }
        let is_type = |side: &[Token]| matches!(side, [first, _, ..] if first.is_any(&["type", "typeof"]));
        if !holds || is_reflexive || (is_type(left) && is_type(right)) {
            return vec![claim(Relation::Weak, &format!("{verb} {holds}"), operands)];
        }
        let approximate = [left, right].into_iter().find(|side| has_word(side, "approx"));
        let options = approximate
            .and_then(last_group)
            .map(|(_, inner)| split(inner, &[","]).into_iter().skip(1).collect::<Vec<_>>());
        match options {
            Some(options) => {
                vec![Claim { limit: tolerance(&options.concat(), false), ..claim(Relation::Near, "", operands) }]
            }
            None => vec![claim(relation, verb, operands)],
        }
    }

    /// A condition that has no operator, such as `got.startswith("a")`.
    fn predicate(self, tokens: &[Token], holds: bool) -> Vec<Claim> {
        let (callee, inner) = last_group(tokens).unwrap_or_default();
        let name = callee.iter().rfind(|token| !token.is("!")).map(|token| plain(&token.text)).unwrap_or_default();
        let mut operands = split(inner, &[","]);
        let is_method = operands.len() < 2 && callee.len() > 2;
        operands.splice(..0, is_method.then(|| &callee[..callee.len() - 2]));
        let relation = match name.as_str() {
            "equal" | "deepequal" | "isdeepstrictequal" | "isequal" | "is" | "eq" if operands.len() > 1 => {
                return self.equality(&operands, holds, Relation::Exact, &name);
            }
            "isclose" if holds && operands.len() > 1 => {
                return vec![Claim {
                    limit: tolerance(&operands[2..].concat(), false),
                    ..claim(Relation::Near, "", &operands)
                }];
            }
            "isnone" if is_method => {
                return self.equality(&[operands[0], &[Token::word("null", true, 0..0)]], holds, Relation::Exact, "");
            }
            "isempty" | "isnan" if holds => Relation::Exact,
            "issome" if !holds => Relation::Exact,
            "matches" if holds && callee.len() == 2 && !has_any(inner, &["_", "..", "|"]) => Relation::Exact,
            // `matches!(got, Ok(_))` is `got.is_ok()`.
            "matches" if matches!(operands[..], [_, [name, _, hole, _]] if hole.is("_") && name.is_capitalised()) => {
                Relation::Weak
            }
            "contains" | "includes" | "startswith" | "endswith" | "hasprefix" | "hassuffix" | "test" | "match"
            | "matches" | "search" | "fullmatch" | "matchstring" | "has" | "containskey" | "issubset" => {
                Relation::Partial
            }
            "isinstance" | "isarray" | "isok" | "issome" | "iserr" | "isnone" | "isempty" | "any" | "some" | "as" => {
                Relation::Weak
            }
            "all" | "every" => Relation::Unknown,
            // `not [case for case in cases if got(case) != case.want]`
            _ if !holds && inner.iter().any(|it| it.is("!=")) && callee.is_empty() => Relation::Unknown,
            _ => {
                let relation = if self.is_typed { Relation::Exact } else { Relation::Weak };
                return vec![claim(relation, if holds { "" } else { "not" }, &[tokens])];
            }
        };
        let qualifier: String = if is_method { String::new() } else { callee.iter().map(|it| &*it.text).collect() };
        vec![claim(relation, &format!("{qualifier} {name} {holds}"), &operands)]
    }
}

/// What comes before an assertion's name, the words of that name, and the operands. `expect(a).not.toBe(b)` has two,
/// and so does `a | Should -Be b`.
fn call(tokens: &[Token]) -> (&[Token], Vec<String>, Vec<&[Token]>) {
    if let [piped @ .., command] = &split(tokens, &["|"])[..]
        && !piped.is_empty()
    {
        let is_word =
            |token: &&Token| token.is_name() && (token.is("should") || token.text.starts_with(['-', 'b', 'n', 't']));
        let said: Vec<_> = command.iter().take_while(is_word).collect();
        let operands = [&tokens[..tokens.len().saturating_sub(command.len() + 1)], &command[said.len()..]];
        let spaced = |token: &&Token| {
            ["be", "than", "or"].iter().fold(token.text.to_string(), |it, word| it.replace(word, &format!(" {word} ")))
        };
        let said = said.iter().flat_map(|token| words(&spaced(token))).collect();
        return (&[], said, operands.into_iter().filter(|it| !it.is_empty()).collect());
    }
    let outer = outermost(tokens);
    let names = || outer.iter().copied().filter(|at| tokens[*at].is_name());
    let opens = |at: &usize| ["assert", "expect", "require"].iter().any(|word| plain(&tokens[*at].text).contains(word));
    let start = names().find(opens).or_else(|| names().next_back()).unwrap_or(0);
    let said = names().filter(|at| *at >= start).flat_map(|at| words(&tokens[at].text)).collect();
    let groups = outer.windows(2).filter(|pair| pair[0] > start && depth_change(&tokens[pair[0]]) > 0);
    (&tokens[..start], said, groups.flat_map(|pair| split(&tokens[pair[0] + 1..pair[1]], &[","])).collect())
}

/// `abs(got - 2) < 0.1` is a tolerance, and `got < 3` a bound.
fn bound(left: &[Token], sign: &str, right: &[Token]) -> Claim {
    let number = |side: &[Token]| if let [only] = bare(side) { only.number() } else { None };
    if number(left).is_some() && number(right).is_none() {
        return bound(right, &if sign.contains('<') { sign.replace('<', ">") } else { sign.replace('>', "<") }, left);
    }
    let difference =
        outermost(left).windows(2).map(|pair| split(&left[pair[0] + 1..pair[1]], &["-"])).find(|it| it.len() == 2);
    if let Some(sides) = difference.filter(|_| sign.contains('<') && has_word(left, "abs")) {
        return Claim { limit: number(right), ..claim(Relation::Near, sign, &[sides[0], sides[1], right]) };
    }
    let (direction, slack) = (if sign.contains('<') { 1.0 } else { -1.0 }, if sign.contains('=') { 1e-9 } else { 0.0 });
    Claim { limit: number(right).map(|it| it * direction + slack), ..claim(Relation::Partial, sign, &[left, right]) }
}

/// The largest of the tolerances among these arguments. With `is_digits`, a whole number counts decimal places.
fn tolerance(arguments: &[Token], is_digits: bool) -> Option<f64> {
    let is_digits = is_digits && !has_word(arguments, "delta");
    let numbers = arguments
        .iter()
        .filter_map(Token::number)
        .map(|it| if is_digits && it.fract() == 0.0 { 0.1_f64.powf(it) } else { it });
    numbers.reduce(f64::max).or(arguments.iter().all(|it| !it.is_name() || it.is("msg")).then_some(DEFAULT_TOLERANCE))
}
