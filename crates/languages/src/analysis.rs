//! Chooses the points and mutants of one file.

use std::collections::{BTreeMap, BTreeSet};

use crate::changes::Changes;
use crate::edits::Edits;
use crate::instrument::{Edit, Plan};
use crate::language::Language;
use crate::mutants::{self, Candidate};
use crate::outline::{Outline, Unit};
use crate::syntax::{Syntax, parse};

/// A long table is one statement, and a few of its rows stand for the rest.
const MUTANTS_PER_STATEMENT: usize = 3;

/// Which lines count.
#[derive(Debug)]
pub enum Lines<'a> {
    /// Those that differ from this earlier text, which is empty for a new file. Re-indenting, reformatting and comments
    /// change no line, and nor does code that moved with its function, or into a new one. A statement that leaves or joins
    /// a block that stays does. All the files of a change share its [`Edits`].
    ChangedFrom(&'a str, &'a mut Edits),
    /// All lines of the functions with these names, or of the whole file if there are none.
    OfFunctions(&'a [String]),
    /// All lines, with the minor mutants too. They compare two versions of a test, and their survivors are no findings.
    All,
    /// None: only functions get points.
    None,
}

pub struct Analysis {
    pub points: Vec<Point>,
    /// The stubs come first.
    pub mutants: Vec<Mutant>,
    /// Whether it has more marks that keep lines out of coverage than the earlier text.
    pub exempts_more: bool,
    pub(crate) plan: Plan,
}

/// A place whose being reached is recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    /// Whether it is the entry of a function with a name. Every function that is no test gets a point, changed or not.
    pub is_named_function: bool,
    /// Whether it is the entry of a function that has lost statements which no mutant puts back.
    pub has_lost_code: bool,
    /// The counted lines, from 1, that are run if it is reached. Each line is in at most one point.
    pub lines: Vec<u32>,
    /// Whether they are not worth a note if no test runs them: they repeat an edit, or only hand something on.
    pub is_trivial: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mutant {
    pub is_stub: bool,
    /// It moves a comparison's boundary by one, so most values cannot show it.
    pub is_boundary: bool,
    /// It leaves out a call such as `lower()`. That is a minor mutant, which a line may get besides its other.
    pub unwraps: bool,
    /// It acts as its module is loaded, so it has to be active from the start of a process.
    pub is_early: bool,
    /// The index of the point that has to be reached for it to act.
    pub point: usize,
    /// The index of the enclosing function's point.
    pub function: Option<usize>,
    pub line: u32,
    /// The line as source, trimmed.
    pub before: String,
    /// The same with the fault, as a person would have written it. Empty where the line is dropped.
    pub after: String,
}

impl Analysis {
    /// `None` for an unsupported language, or a file that cannot be parsed or is over 1 MB.
    pub fn of(path: &str, text: &str, lines: Lines) -> Option<Self> {
        let language = Language::with_runtime(path)?;
        let tree = parse(language, text).filter(|tree| !tree.root_node().has_error())?;
        let syntax = &Syntax::new(language, text, &tree);
        let outline = &Outline::new(syntax);
        let with_minor = matches!(lines, Lines::All);
        let is_lenient = matches!(&lines, Lines::ChangedFrom(_, edits) if !edits.is_strict);
        let (changes, restored) = match lines {
            _ if (language.is_out_of_reach)(path) => Default::default(),
            Lines::None => Default::default(),
            Lines::All => (Changes::all(syntax, outline, |_| true), Vec::new()),
            Lines::OfFunctions(names) => (of_functions(syntax, outline, names), Vec::new()),
            Lines::ChangedFrom(old, edits) => changed_from(syntax, outline, old, edits),
        };

        let mut losses = changes.losses.clone();
        for function in restored.iter().filter_map(|it| outline.units[it.unit].function) {
            losses.entry(function).and_modify(|lost| *lost = lost.saturating_sub(1));
        }
        let is_trivial = |unit: usize| {
            changes.repeats.contains(&unit) || (is_lenient && outline.contexts[outline.units[unit].node].is_trivial)
        };
        let own = changes.lines.iter().filter(|(unit, _)| !changes.repeats.contains(unit));
        let changed: BTreeSet<usize> = own.flat_map(|(unit, _)| outline.functions_around(*unit)).collect();
        let counted = changes.lines.iter().copied().filter(|(unit, _)| !is_trivial(*unit)).collect();
        let mut owners: BTreeMap<u32, usize> = BTreeMap::new();
        for &(unit, line) in &changes.lines {
            // `const half = (n) => n / 2` is run when it is called, not when it is declared.
            if outline.units[unit].name(syntax).is_some() || !owners.contains_key(&line) {
                owners.insert(line, unit);
            }
        }
        let mut by_line: BTreeMap<(u32, bool), Candidate> = BTreeMap::new();
        for candidate in mutants::on_lines(syntax, outline, &counted, with_minor).chain(restored) {
            by_line.entry((candidate.mutant.line, candidate.mutant.unwraps)).or_insert(candidate);
        }
        let stubs = changed.iter().filter_map(|unit| mutants::stub(syntax, outline, *unit));
        let mut counts = vec![0; outline.units.len()];
        let few = by_line.into_values().filter(|it| {
            counts[it.unit] += 1;
            counts[it.unit] <= MUTANTS_PER_STATEMENT
        });
        let candidates: Vec<Candidate> = stubs.chain(few).collect();

        let mut units: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        let functions = (0..outline.units.len()).filter(|unit| outline.units[*unit].is_function);
        units.extend(functions.chain(candidates.iter().map(|it| it.unit)).map(|unit| (unit, Vec::new())));
        owners.into_iter().for_each(|(line, unit)| units.entry(unit).or_default().push(line));
        let order: Vec<usize> = units.keys().copied().collect();
        let point_of = |unit: usize| order.partition_point(|other| *other < unit);

        let plan = Plan::new(syntax, outline);
        let mut analysis = Self { points: Vec::new(), mutants: Vec::new(), exempts_more: changes.exempts_more, plan };
        for (index, lines) in units {
            let unit = &outline.units[index];
            analysis.points.push(Point {
                is_named_function: unit.is_function && unit.name(syntax).is_some(),
                has_lost_code: losses.get(&index).is_some_and(|lost| *lost > 0),
                lines,
                is_trivial: is_trivial(index),
            });
            analysis.plan.markers.push(marker(syntax, outline, unit));
        }
        for Candidate { mutant, unit, edit } in candidates {
            let function = outline.functions_around(unit).next().map(point_of);
            analysis.mutants.push(Mutant { point: point_of(unit), function, ..mutant });
            analysis.plan.switches.push(edit);
        }
        Some(analysis)
    }
}

fn of_functions(syntax: &Syntax, outline: &Outline, names: &[String]) -> Changes {
    let is_named = |unit: usize| {
        outline.units[unit].name(syntax).is_some_and(|name| names.iter().any(|wanted| wanted == syntax.source(name)))
    };
    let is_whole = !(0..outline.units.len()).any(is_named);
    Changes::all(syntax, outline, |unit| is_whole || outline.functions_around(unit).any(is_named))
}

/// With the mutants that put deleted statements back.
fn changed_from(syntax: &Syntax, outline: &Outline, old: &str, edits: &mut Edits) -> (Changes, Vec<Candidate>) {
    let Some(tree) = parse(syntax.language, old) else { return (Changes::all(syntax, outline, |_| true), Vec::new()) };
    let old = Syntax::new(syntax.language, old, &tree);
    let changes = Changes::between(&old, &Outline::new(&old), syntax, outline, edits);
    let restored =
        changes.deletions.iter().filter_map(|&(unit, gone)| mutants::restore(syntax, outline, unit, &old, gone));
    let restored = restored.collect();
    (changes, restored)
}

fn marker(syntax: &Syntax, outline: &Outline, unit: &Unit) -> Edit {
    let found = syntax.role(unit.node, if unit.is_function { "function" } else { "statement" });
    let node = found.and_then(|found| found.node("body").or(found.node("marked"))).unwrap_or(unit.node);
    let template = found.and_then(|found| found.setting("wrap")).unwrap_or("$hit; $self");
    let edit =
        if unit.is_function || (node != unit.node && syntax.is(node, "block")) { Edit::in_body } else { Edit::around };
    edit(syntax, outline, node, template)
}
