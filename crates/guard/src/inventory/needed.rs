//! The values and names of an old step that the new tests have to repeat.

use std::cmp::Reverse;

use proofrun_languages::paths::name_of;

use super::claims::Relation;
use super::edit::Edit;
use super::reach::Reached;
use super::steps::{Mark, Role, Step};
use super::tokens::{
    PLACEHOLDER, Sort, Token, arguments_at, calls, contains, depth_change, has_value, lex, lists, split, sums, values,
};
use crate::classify::words;

impl<'a> Edit<'a> {
    pub(super) fn needed(&self, step: &'a Reached) -> Vec<&'a Token> {
        let mut needed = step.values();
        // What is expected need not be repeated by a stricter check, and `assert not` spells no `False`.
        if step.claim.as_ref().is_some_and(|claim| self.is_surpassed(claim) || claim.expects_constant()) {
            needed.truncate(values(step.input()).len());
        }
        if !step.is_case() && (!self.is_edited(step) || step.has(Mark::Loop)) {
            needed.retain(|value| !self.is_incidental(value, step));
        }
        let options = if step.relation() == Relation::Raises { Vec::new() } else { self.dropped_options(step) };
        needed.retain(|value| !options.iter().any(|option| std::ptr::eq(*option, *value)));
        let skipped = skip_lists(step);
        needed.retain(|value| !skipped.iter().any(|list| list.as_ptr_range().contains(&std::ptr::from_ref(*value))));
        if !self.is_edited(step) {
            let places = (0..step.tokens.len()).filter(|at| self.is_of_the_form(step, *at));
            places.for_each(|at| needed.retain(|value| !std::ptr::eq(*value, &step.tokens[at])));
        }
        needed
    }

    /// Whether a value belongs to the old step's form, so that a step of another form need not spell it.
    fn is_of_the_form(&self, step: &Reached, at: usize) -> bool {
        let (before, value) = (&step.tokens[..at], &step.tokens[at]);
        match before {
            // What a counter or a flag began as: `let calls = 0`.
            [] if step.checks() && value.local.is_some() => {
                let is_judged = step.values().len() > 1 || self.lost.iter().any(|old| old.has(Mark::Handler));
                is_judged && (value.is_zero() || value.is_constant())
            }
            // An input that is now a key: `["a"]` becomes `{a: 1}`.
            _ if value.sort == Sort::Text && at < step.input().len() && self.adds_key(value) => true,
            // The slash of `dir + "/a.txt"`.
            [.., plus] if plus.is("+") && value.text.starts_with('/') => {
                self.added_tokens().any(|new| new.sort == Sort::Text && *new.text == value.text[1..])
            }
            // An index: `errors.get(0)`.
            [.., dot, _, open] if dot.is(".") && open.is("(") && value.is("0") => {
                step.checks() && step.tokens.get(at + 1).is_some_and(|it| it.is(")"))
            }
            // What divides the cases' text: `line.split("=")`.
            [.., name, open] if open.is("(") => name.text.starts_with("split") && self.is_in_the_cases(value),
            // A column: `row["cents"]`.
            [earlier @ .., row, open]
                if row.is_name() && open.is("[") && !earlier.last().is_some_and(|it| it.is(".")) =>
            {
                !self.old.defined.contains(&row.text) && !self.defines(&row.text) && self.is_in_the_cases(value)
            }
            _ => false,
        }
    }

    fn adds_key(&self, text: &Token) -> bool {
        let is_key = |pair: &[Token]| pair[0].is_name() && pair[0].text == text.text && pair[1].is_any(&[":", "="]);
        self.added.iter().any(|new| new.tokens.windows(2).any(is_key))
            && !self.lost.iter().any(|old| old.tokens.windows(2).any(is_key))
    }

    /// Whether a text is in the old test's rows, or in a data file that it names.
    fn is_in_the_cases(&self, text: &Token) -> bool {
        let holds = |step: &Reached, own: &Token| {
            (step.is_row() && own.text.contains(&*text.text))
                || self.context.project.data_file(&own.text).is_some_and(|data| data.contains(&*text.text))
        };
        text.sort == Sort::Text && self.old.steps.iter().any(|step| step.tokens.iter().any(|own| holds(step, own)))
    }

    /// The names in a step that the project's source defines, and their variants, as in `Fault::Empty`. A method is left
    /// out, since a library's may have the same name.
    pub(super) fn project_names<'s>(&self, step: &'s Reached) -> Vec<&'s Token> {
        let is_needed = |at: &usize| match &step.tokens[..=*at] {
            [.., owner, dot, name] if dot.is_any(&[".", "::"]) => {
                let is_variant = || owner.is_capitalised() && self.is_the_projects(owner);
                name.is_capitalised() && (self.is_the_projects(name) || is_variant())
            }
            _ => self.is_the_projects(&step.tokens[*at]),
        };
        (0..step.tokens.len()).filter(is_needed).map(|at| &step.tokens[at]).collect()
    }

    /// The arguments of each call of a library that the new tests no longer make. `t.TempDir` is not `ioutil.TempDir`.
    pub(super) fn dropped_calls<'s>(&self, tokens: &'s [Token]) -> Vec<&'s [Token]> {
        let mut found = Vec::new();
        for (at, name) in tokens.iter().enumerate() {
            let Some(arguments) = arguments_at(tokens, at) else { continue };
            let is_qualified = at > 1 && tokens[at - 1].is(".") && tokens[at - 2].is_name();
            let callee = &tokens[if is_qualified { at - 2 } else { at }..=at];
            let is_a_librarys = !self.old.defined.contains(&name.text) && !self.defines(&name.text);
            if is_a_librarys && !self.now.iter().any(|new| contains(&new.tokens, callee)) {
                found.push(arguments);
            }
        }
        found
    }

    /// The options that go with a library's function: `"w"` in `open(path, "w")`, or the `-1` that sets no limit.
    fn dropped_options(&self, step: &'a Reached) -> Vec<&'a Token> {
        let mut options = Vec::new();
        for arguments in self.dropped_calls(&step.tokens) {
            for (at, argument) in split(arguments, &[","]).into_iter().enumerate() {
                match argument {
                    [.., value] if self.context.project.data_file(&value.text).is_some() => {}
                    [_, equals, value] if equals.is("=") => options.push(value),
                    [value] if value.sort == Sort::Text && (at > 0 || value.is_zero()) => options.push(value),
                    [value] if at > 1 && value.is("-1") => options.push(value),
                    _ => {}
                }
            }
        }
        options
    }

    /// Whether a value of a step that checks nothing is no input: a default, a loop's counter, or what a mock replaces.
    fn is_incidental(&self, value: &Token, step: &Reached) -> bool {
        if step.has(Mark::Loop) {
            let is_end = step.values().last().is_some_and(|last| std::ptr::eq(*last, value));
            let mut ends = self.added.iter().filter(|new| new.has(Mark::Loop)).flat_map(|new| &new.tokens);
            let has_grown = is_end && value.number().is_some() && ends.any(|end| end.number() > value.number());
            return value.is_zero() || value.is("1") || has_grown;
        }
        value.is_zero() || value.is_constant() || (step.has(Mark::Mock) && value.sort == Sort::Text)
    }

    /// Whether a new step differs from this one only in its values.
    fn is_edited(&self, step: &Reached) -> bool {
        self.added.iter().any(|new| new.is_like(step))
    }

    /// Whether the new steps have a value in another spelling: 20 as `LIMIT`, or 19 as `LIMIT - 1`.
    pub(super) fn is_respelled(&self, value: &Token, step: &Reached) -> bool {
        // An expected value that comes from the source is no longer checked.
        let is_input = step.input().iter().any(|own| own.bytes == value.bytes);
        if is_input && self.added_tokens().any(|name| has_value(&self.constant(name), value)) {
            return true;
        }
        if let Some(number) = value.number() {
            let term = |it: &Token| it.number().or_else(|| self.constant(it).iter().rev().find_map(Token::number));
            return self.added.iter().any(|new| sums(&new.tokens, term).contains(&number));
        }
        let is_pattern = step.relation() == Relation::Raises || (step.relation() == Relation::Partial && !is_input);
        value.sort == Sort::Text
            && !self.added.iter().any(|new| has_value(&new.tokens, value))
            && ((is_pattern && self.extends_pattern(value))
                || (!(is_pattern && self.is_edited(step)) && self.is_recut(value))
                || self.is_same_file(value, step)
                || self.added_tokens().any(|new| new.is_name() && new.text == value.text))
    }

    /// Whether a path leads to a data file that the new tests name too, or whose removal is judged by itself:
    /// `dir + "/sizes.txt"` becomes `"sizes.txt"`. One that the project's code is given is an input as it is spelled.
    fn is_same_file(&self, path: &Token, step: &Reached) -> bool {
        let name = name_of(&path.text);
        let takes_it = |(callee, arguments): (&Token, &[Token])| {
            self.is_the_projects(callee) && split(arguments, &[","]).contains(&std::slice::from_ref(path))
        };
        let steps = self.now.iter().filter(|new| !new.is_own() || self.is_added(new));
        let mut tokens = steps.flat_map(|new| &new.tokens).chain(&self.context.data);
        let imports_it = |step: &Reached| step.has(Mark::Import) && step.source().contains(name);
        let is_imported = self.now.iter().any(|new| imports_it(new)) && !self.old.steps.iter().any(imports_it);
        (is_imported || tokens.any(|it| it.sort == Sort::Text && name_of(&it.text) == name))
            && !calls(&step.tokens).any(takes_it)
            && self.context.project.data_file(name).is_some()
    }

    /// `/negative/` may grow to `/^RangeError: negative$/`, but not to `/negative|/`.
    fn extends_pattern(&self, pattern: &Token) -> bool {
        self.added_tokens()
            .any(|new| new.text.contains(&*pattern.text) && !new.text.contains(['|', '?']) && self.is_fresh(new))
    }

    /// Whether a text is now in pieces, as `"a\nb"` is in `["a", "b"]`, or is one of the pieces of a new text.
    fn is_recut(&self, text: &Token) -> bool {
        let new: Vec<_> = self.added_tokens().filter(|it| it.is_value()).collect();
        let old: Vec<_> = self.lost.iter().flat_map(|old| old.values()).collect();
        let is_taken_in = |whole: &&Token| {
            whole.text.contains(text.text.trim())
                && self.is_fresh(whole)
                && pieces_of(whole, &old).is_some_and(|pieces| pieces.contains(&text))
        };
        pieces_of(text, &new).is_some_and(|pieces| pieces.is_empty() || pieces.iter().any(|it| self.is_fresh(it)))
            || new.iter().any(is_taken_in)
    }

    fn added_tokens(&self) -> impl Iterator<Item = &'a Token> {
        self.added.iter().flat_map(|new| &new.tokens)
    }

    /// Whether a token is a value that the lost steps did not have.
    fn is_fresh(&self, token: &Token) -> bool {
        token.is_value() && !self.lost.iter().any(|old| has_value(&old.tokens, token))
    }

    /// The definition of a constant that the old test did not use, as in `LIMIT = 20`. It is empty for any other token.
    fn constant(&self, name: &Token) -> Vec<Token> {
        if !name.is_capitalised() || self.old.names.contains_key(&name.text) {
            return Vec::new();
        }
        match self.now.iter().find(|it| it.role == Role::Definition && it.names.contains(&name.text)) {
            Some(definition) => definition.tokens.clone(),
            None => lex(&self.context.project.definition(&name.text).unwrap_or_default(), 0),
        }
    }
}

/// The lists of cases that a step leaves out, as in `SkipTests: []string{"a", "b"}`. To shorten one is to test more.
fn skip_lists(step: &Step) -> Vec<&[Token]> {
    let is_exempting = |name: &str| {
        let has = |wanted: &[&str]| words(name).iter().any(|word| wanted.contains(&&**word));
        has(&["skip", "skipped", "xfail"]) || (has(&["known"]) && has(&["issues", "failures", "bugs"]))
    };
    if step.role == Role::Definition && step.names.iter().any(|name| is_exempting(name)) {
        return lists(&step.tokens);
    }
    let is_named = |pair: &[Token]| pair[0].is_name() && pair[1].is_any(&[":", "="]) && is_exempting(&pair[0].text);
    let (input, mut found) = (step.input(), Vec::new());
    for at in (0..input.len().saturating_sub(2)).filter(|at| is_named(&input[*at..])) {
        let mut depth = 0;
        let is_past = |token: &Token| {
            depth += depth_change(token);
            depth < 0 || (depth == 0 && token.is(","))
        };
        found.extend(input[at + 2..].split(is_past).take(1).flat_map(lists));
    }
    found
}

/// A text without what differs between ways of writing it: white space, placeholders, anchors and a path's slashes.
fn squeezed(text: &str) -> String {
    let text = text.trim_start_matches('^').trim_start_matches("\\A").trim_end_matches('$').trim_end_matches("\\Z");
    PLACEHOLDER.replace_all(text, "").replace(|it: char| it.is_whitespace() || "/\\:".contains(it), "")
}

/// The values that make up a text when they are put together.
fn pieces_of<'t>(text: &Token, values: &[&'t Token]) -> Option<Vec<&'t Token>> {
    let mut left: Vec<_> = values.iter().map(|value| (squeezed(&value.text), *value)).collect();
    left.retain(|(piece, _)| !piece.is_empty());
    left.sort_by_key(|(piece, _)| Reverse(piece.len()));
    let (mut rest, mut pieces) = (squeezed(&text.text), Vec::new());
    while let Some(at) = left.iter().position(|(piece, _)| rest.starts_with(piece)) {
        let (piece, value) = left.remove(at);
        rest.drain(..piece.len());
        pieces.push(value);
    }
    // `" 7 "` is another input than `"7"`.
    let has_layout = text.text.contains(['\n', '^', '\\']) || PLACEHOLDER.is_match(&text.text);
    (rest.is_empty() && (has_layout || pieces.len() > 1)).then_some(pieces)
}
