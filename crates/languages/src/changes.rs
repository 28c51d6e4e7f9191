//! Which lines of which units count. Units are compared by their tokens, so that layout and comments change nothing.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::edits::{Counts, Edits};
use crate::outline::{Outline, Unit, key};
use crate::syntax::{Id, Syntax};

/// Past this many bytes of replaced code, every line of a changed unit counts.
const SEARCH_LIMIT: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Changes {
    /// A unit and one of its lines, in the order of the units.
    pub lines: Vec<(usize, u32)>,
    /// A unit, and the old file's node for the one statement that was deleted just before it.
    pub deletions: Vec<(usize, Id)>,
    /// The units that only repeat an edit of an earlier one.
    pub repeats: HashSet<usize>,
    /// For each function that stays, how many fewer units it has than before.
    pub losses: HashMap<usize, usize>,
    pub exempts_more: bool,
}

impl Changes {
    pub(crate) fn all(syntax: &Syntax, outline: &Outline, is_wanted: impl Fn(usize) -> bool) -> Self {
        let units = outline.units.iter().enumerate().filter(|(index, _)| is_wanted(*index));
        let lines = units.flat_map(|(index, unit)| lines(syntax, unit).map(move |(line, _)| (index, line)));
        Self { lines: lines.collect(), ..Self::default() }
    }

    pub(crate) fn between(
        old_syntax: &Syntax,
        old: &Outline,
        syntax: &Syntax,
        new: &Outline,
        edits: &mut Edits,
    ) -> Self {
        let (old_keys, new_keys) = (old.keys(old_syntax), new.keys(syntax));
        let mut hunks = capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys);
        let equal = hunks.iter().filter(|hunk| hunk.tag() == DiffTag::Equal);
        let kept: Vec<(usize, usize)> = equal.flat_map(|hunk| hunk.old_range().zip(hunk.new_range())).collect();
        hunks.retain(|hunk| hunk.tag() != DiffTag::Equal);
        let mut removed = Counts::default();
        hunks.iter().flat_map(|hunk| hunk.old_range()).for_each(|index| removed.put(&old_keys[index]));

        // Code that only loses a mark such as `cfg` has not changed. Where proof is required, it must not come in unproved.
        let (mut let_in, is_short) = (Counts::default(), |source: &&str| source.len() <= SEARCH_LIMIT);
        if !edits.is_strict {
            old.left_out(old_syntax).filter(is_short).for_each(|source| let_in.put(source));
            new.left_out(syntax).filter(is_short).for_each(|source| _ = let_in.take(source));
        }

        let exemptions = |syntax: &Syntax| syntax.captured("exemption").count();
        let mut changes = Self { exempts_more: exemptions(syntax) > exemptions(old_syntax), ..Self::default() };
        let differing: HashSet<usize> = hunks.iter().flat_map(|hunk| hunk.new_range()).collect();
        for hunk in &hunks {
            let replaced = Some(old_keys[hunk.old_range()].concat()).filter(|text| text.len() <= SEARCH_LIMIT);
            for index in hunk.new_range() {
                // In a function that stays, another order is another behaviour.
                let unit = &new.units[index];
                let may_move = unit.is_function || unit.function.is_none_or(|function| differing.contains(&function));
                let was_here = removed.take(&new_keys[index]);
                let has_moved = may_move && (was_here || edits.removed.take(&new_keys[index]));
                if has_moved || Some(syntax.source(unit.node)).filter(is_short).is_some_and(|it| let_in.take(it)) {
                    continue;
                }
                if hunk.old_range().len() == hunk.new_range().len() {
                    let before = &old.units[hunk.old_range().start + index - hunk.new_range().start];
                    if edits.is_repeated([(old_syntax, &before.tokens), (syntax, &new.units[index].tokens)]) {
                        changes.repeats.insert(index);
                    }
                }
                let all: Vec<_> = lines(syntax, &new.units[index]).collect();
                let is_new = |tokens| replaced.as_ref().is_none_or(|text| !text.contains(&key(syntax, tokens)));
                let mut own: Vec<_> = all.iter().filter(|(_, tokens)| is_new(tokens)).collect();
                if own.is_empty() {
                    own.extend(all.first());
                }
                changes.lines.extend(own.into_iter().map(|(line, _)| (index, *line)));
            }
        }
        for index in moved_between_blocks(old, new, &kept) {
            changes.lines.extend(lines(syntax, &new.units[index]).map(|(line, _)| (index, line)));
        }
        changes.lines.sort_unstable();
        changes.losses = losses(old, new, &kept);
        for hunk in hunks.iter().filter(|hunk| hunk.tag() == DiffTag::Delete && hunk.old_range().len() == 1) {
            let (gone, next) = (hunk.old_range().start, hunk.new_range().start);
            let block = |index: usize| old.units.get(index).map(|unit| old_syntax.parent(unit.node));
            if removed.take(&old_keys[gone]) && block(gone) == block(gone + 1) && next < new.units.len() {
                changes.deletions.push((next, old.units[gone].node));
            }
        }
        changes
    }
}

fn losses(old: &Outline, new: &Outline, kept: &[(usize, usize)]) -> HashMap<usize, usize> {
    let [before, now] = [old, new].map(|outline| {
        let mut sizes = vec![0_usize; outline.units.len()];
        outline.units.iter().filter_map(|unit| unit.function).for_each(|function| sizes[function] += 1);
        sizes
    });
    kept.iter().map(|&(was, is)| (is, before[was].saturating_sub(now[is]))).filter(|(_, lost)| *lost > 0).collect()
}

/// The units that read the same and are in another block, as a `return` is once it is indented into a loop. Both blocks
/// have to be there on both sides. `kept` pairs the old and new places of the units that read the same.
fn moved_between_blocks(old: &Outline, new: &Outline, kept: &[(usize, usize)]) -> Vec<usize> {
    let forwards: HashMap<_, _> = kept.iter().copied().collect();
    let staying: HashSet<_> = forwards.values().collect();
    let has_moved = |(before, now): &&(usize, usize)| {
        let (was_in, is_in) = (old.units[*before].outer.and_then(|outer| forwards.get(&outer)), &new.units[*now].outer);
        was_in.zip(is_in.as_ref()).is_some_and(|(was_in, is_in)| was_in != is_in && staying.contains(is_in))
    };
    kept.iter().filter(has_moved).map(|(_, now)| *now).collect()
}

/// A unit's lines with their tokens, less those that hold only brackets or a word such as `else`.
fn lines<'a>(syntax: &'a Syntax, unit: &'a Unit) -> impl Iterator<Item = (u32, &'a [Id])> {
    let lines = unit.tokens.chunk_by(|one, other| syntax.line(*one) == syntax.line(*other));
    lines
        .filter(|tokens| tokens[0] == unit.tokens[0] || tokens.iter().any(|token| syntax.nodes[*token].is_named()))
        .map(|tokens| (syntax.line(tokens[0]), tokens))
}
