//! Writes markers and switches into a file. Text is only ever inserted.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Analysis;
use crate::language::{Runtime, fill};
use crate::outline::Outline;
use crate::syntax::{Id, Syntax};

/// The numbers of a file's first point and first mutant, among those of the whole tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ids {
    pub first_point: usize,
    pub first_mutant: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Instrumented {
    pub text: String,
    /// The indexes of the points that are really in it.
    pub points: BTreeSet<usize>,
    /// The indexes of the mutants that are really in it.
    pub mutants: BTreeSet<usize>,
    /// The numbers of all added lines, in order.
    added: Vec<u32>,
}

impl Instrumented {
    /// Where a line was before. Some languages need lines of their own at the top, or for each function's marker.
    pub fn original_line(&self, line: u32) -> u32 {
        line - self.added.partition_point(|added| *added < line) as u32
    }
}

/// The order of the edits to one node, from the outside in. Within a layer, a marker is outside a switch.
#[derive(Clone, Copy)]
pub(crate) enum Layer {
    Body,
    /// It has to start its line.
    Line,
    Around,
}

/// The text to insert around one node.
pub(crate) struct Edit {
    node: Id,
    line: u32,
    /// Each template, with the byte before which it goes.
    opening: Vec<(usize, String)>,
    closing: (usize, String),
    layer: Layer,
    modules: usize,
    copy: String,
}

impl Edit {
    /// In `template`, `$self` is the node, and `$break` starts a line with the node's indentation.
    pub(crate) fn around(syntax: &Syntax, outline: &Outline, id: Id, template: &str) -> Self {
        let template = template.replace("$break", &format!("\n{}", syntax.indent(id).unwrap_or_default()));
        let (before, after) = template.split_once("$self").unwrap_or((&template, ""));
        Self {
            node: id,
            line: syntax.line(id),
            opening: vec![(syntax.nodes[id].start_byte(), before.to_owned())],
            closing: (syntax.nodes[id].end_byte(), after.to_owned()),
            layer: Layer::Around,
            modules: outline.contexts[id].modules,
            copy: String::new(),
        }
    }

    /// Goes before a block's first statement, after its `@preamble`, or around a body that is an expression.
    pub(crate) fn in_body(syntax: &Syntax, outline: &Outline, id: Id, template: &str) -> Self {
        let mut edit = Self { layer: Layer::Body, ..Self::around(syntax, outline, id, template) };
        if !syntax.is(id, "block") {
            return edit;
        }
        let code = || syntax.children(id).filter(|child| !syntax.nodes[*child].is_extra());
        let is_statement = |child: &Id| syntax.nodes[*child].is_named() && !syntax.is(*child, "preamble");
        let next = code().find(is_statement).or_else(|| code().last().filter(|last| syntax.source(*last) == "}"));
        let at = next.map_or(syntax.nodes[id].end_byte(), |next| syntax.nodes[next].start_byte());
        edit.opening.clear();
        let mut template = template.to_owned();
        if template.contains("$break") {
            let first = code().next().unwrap_or(id);
            let outer = || syntax.ancestors(id).find_map(|outer| syntax.indent(outer)).unwrap_or_default();
            let line_break = syntax.indent(first).map_or_else(|| format!("\n{} ", outer()), |own| format!("\n{own}"));
            if syntax.indent(first).is_none() && next != Some(first) {
                edit.opening.push((syntax.nodes[first].start_byte(), line_break.clone()));
            }
            if next.is_none_or(|next| syntax.indent(next).is_none()) {
                template.insert_str(0, "$break");
            }
            template = template.replace("$break", &line_break);
        }
        edit.opening.push((at, template.replace("$self", "")));
        edit
    }

    pub(crate) fn on(self, layer: Layer) -> Self {
        Self { layer, ..self }
    }

    /// Sets what `$copy` stands for.
    pub(crate) fn with(self, copy: String) -> Self {
        Self { copy, ..self }
    }
}

pub(crate) struct Plan {
    text: String,
    runtime: &'static Runtime,
    headers: Vec<Edit>,
    /// One for each point.
    pub markers: Vec<Edit>,
    /// One for each mutant.
    pub switches: Vec<Edit>,
}

impl Plan {
    pub(crate) fn new(syntax: &Syntax, outline: &Outline) -> Self {
        let headers = syntax.captured("header").filter(|(id, _)| !outline.contexts[*id].is_opaque);
        let headers =
            headers.filter_map(|(id, found)| Some(Edit::in_body(syntax, outline, id, found.setting("wrap")?)));
        let runtime = syntax.language.runtime.expect("only a language with a runtime is analysed");
        Self {
            text: syntax.text.to_owned(),
            runtime,
            headers: headers.collect(),
            markers: Vec::new(),
            switches: Vec::new(),
        }
    }
}

impl Analysis {
    /// The file to write. Point `i` is recorded in `folder` as `ids.first_point + i`, and mutant `j` is active when the
    /// switch holds `ids.first_mutant + j`. Lines in `left_alone` get neither a marker nor a switch.
    pub fn instrument(&self, ids: Ids, folder: &Path, left_alone: &BTreeSet<u32>, with_mutants: bool) -> Instrumented {
        let Plan { text, runtime, headers, markers, switches } = &self.plan;
        let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_at = |byte: usize| breaks.partition_point(|at| *at < byte) as u32 + 1;
        let is_free = |edit: &Edit| {
            let closing = Some(&edit.closing).filter(|(_, text)| !text.is_empty());
            edit.opening.iter().chain(closing).all(|(at, _)| !left_alone.contains(&line_at(*at)))
        };
        let points: BTreeSet<usize> = (0..markers.len()).filter(|point| is_free(&markers[*point])).collect();
        let is_kept = |index: &usize| {
            let (mutant, edit) = (&self.mutants[*index], &switches[*index]);
            let is_left_alone = left_alone.contains(&mutant.line) || left_alone.contains(&edit.line);
            with_mutants && points.contains(&mutant.point) && is_free(edit) && !is_left_alone
        };
        let mutants: BTreeSet<usize> = (0..switches.len()).filter(is_kept).collect();
        if points.is_empty() {
            return Instrumented { text: text.clone(), ..Instrumented::default() };
        }

        let (first, count) = (ids.first_point.to_string(), markers.len().to_string());
        let file = [("first", first.as_str()), ("count", &count), ("folder", &escaped(&folder.to_string_lossy()))];
        let code = fill(runtime.code, &file);
        let embedded = escaped(&code);
        let edits = (headers.iter().map(|edit| (edit, 0)))
            .chain(points.iter().map(|point| (&markers[*point], ids.first_point + point)))
            .chain(mutants.iter().map(|mutant| (&switches[*mutant], ids.first_mutant + mutant)));

        // At one byte, what ends comes before what starts, and the outer node's text is outside the inner one's.
        let mut insertions: Vec<(usize, bool, (isize, isize), String)> = Vec::new();
        for (order, (edit, id)) in (0..).zip(edits) {
            let (id, up) = (id.to_string(), runtime.up.repeat(edit.modules));
            let call = |template| fill(template, &[("id", &id), ("up", &up), file[0]]);
            let (hit, on) = (call(runtime.hit), call(runtime.on));
            let values = [
                ("hit", hit.as_str()),
                ("on", &on),
                ("copy", &edit.copy),
                ("runtime", &embedded),
                ("up", &up),
                file[0],
            ];
            let depth = edit.node as isize * 3 + edit.layer as isize;
            insertions.extend(edit.opening.iter().map(|(at, text)| (*at, true, (depth, order), fill(text, &values))));
            insertions.push((edit.closing.0, false, (-depth, -order), fill(&edit.closing.1, &values)));
        }
        let has_interpreter = text.starts_with("#!");
        let top = if has_interpreter {
            breaks.first().map_or(0, |at| at + 1)
        } else {
            text.len() - text.trim_start_matches('\u{feff}').len()
        };
        insertions.push((top, false, (isize::MIN, 0), runtime.banner.to_owned()));
        insertions.sort();

        let (mut written, mut end, mut added) = (String::new(), 0, Vec::new());
        for (at, _, _, insertion) in &insertions {
            written.extend([&text[end..*at], insertion]);
            end = *at;
            for _ in insertion.matches('\n') {
                added.push(line_at(*at) + added.len() as u32);
            }
        }
        written.push_str(&text[end..]);
        if !headers.iter().flat_map(|edit| &edit.opening).any(|(_, text)| text.contains("$runtime")) {
            written.extend(["\n", &code]);
        }
        Instrumented { text: written, points, mutants, added }
    }
}

/// As it is written between double quotes.
fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
