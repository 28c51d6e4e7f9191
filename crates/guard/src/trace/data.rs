//! Paths and data files, so that a test is the same however it finds and reads them.

use super::machine::Machine;
use crate::lower::lower;
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term};

impl Machine<'_> {
    /// A path to a data file of the suite is that file, however it is put together and wherever the test now is.
    pub(super) fn data_path(&self, value: Term) -> Term {
        let builds = value.is_a(Tag::Op, "/")
            || value.is(Tag::Template)
            || value.is(Tag::Str)
            || (value.is(Tag::Call)
                && matches!(value.word(), "join" | "Join" | "resolve" | "joinpath" | "with_name" | "URL"));
        if !builds
            || !value.kids().last().unwrap_or(&value).is(Tag::Str) && !value.is_a(Tag::Op, "/") && !value.is(Tag::Call)
        {
            return value;
        }
        let fixed = |part: &Term| {
            !part.marks().own && !matches!(part.text(), "tmp_path" | "tmpdir" | "item" | "TempDir" | "mkdtemp")
        };
        let written: Vec<&str> = value.parts().filter(|part| part.is(Tag::Str)).map(Term::text).collect();
        let file =
            value.parts().all(fixed).then(|| self.files.data_file(&self.site.file, &written.join("/"))).flatten();
        file.map_or(value, |file| Term::other("file", [Term::string(&file)]))
    }

    /// What a JSON file that the change adds holds. It may have taken the place of a table in a test.
    pub(super) fn new_json(&mut self, file: &Term) -> Option<Term> {
        let parsed = Parsed::new(Language::JavaScript, format!("({})", self.new_text(file)?));
        let value = lower(&parsed, true).kids().first()?.clone();
        Some(self.eval(&value))
    }

    pub(super) fn new_text(&self, file: &Term) -> Option<String> {
        let path = file.kids().first().filter(|_| file.is_a(Tag::Other, "file"))?.text();
        self.files.added.contains(path).then(|| self.files.snapshot.text(path))?
    }

    pub(super) fn data_call(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let of_paths = matches!(callee.kids().first().map(Term::word), Some("path" | "filepath"));
        let is_temporary = |path: &Term| {
            path.is_a(Tag::Name, "tmp_path") || (path.is_a(Tag::Op, "/") && path[0].is_a(Tag::Name, "tmp_path"))
        };
        match (callee.word(), arguments) {
            _ if callee.marks().own => None,
            ("loads" | "load" | "parse", [read]) if matches!(read.text(), "text" | "opened") && read.is(Tag::Op) => {
                self.new_json(&read[0])
            }
            ("TemporaryDirectory" | "mkdtemp", []) => Some(self.temporary_folder()),
            ("str" | "Path", [path]) if is_temporary(path) => Some(path.clone()),
            ("join", [folder, names @ ..]) if of_paths && is_temporary(folder) => {
                Some(names.iter().fold(folder.clone(), |path, name| super::fold(Term::op("/", [path, name.clone()]))))
            }
            _ => None,
        }
    }

    pub(super) fn temporary_folder(&mut self) -> Term {
        let object = self.new_object();
        Term::name("tmp_path").marked(|marks| marks.object = object)
    }

    /// A piece of a path, by the name that its folder had on the base.
    pub(super) fn former_path(&self, piece: &Term) -> Option<Term> {
        let padded = piece.is(Tag::Str).then(|| format!("/{}/", piece.text()))?;
        let (new, old) = self.files.moved_folders.iter().find(|(new, _)| padded.contains(&format!("/{new}/")))?;
        let former = padded.replacen(&format!("/{new}/"), &format!("/{old}/"), 1);
        Some(Term::string(&former[1..former.len() - 1]))
    }
}

/// A data file's text, by whichever means it is read.
pub(super) fn read(call: &Term) -> Option<Term> {
    let is_file = |term: &&Term| term.is_a(Tag::Other, "file");
    let is_default = |option: &Term| {
        option.parts().any(|part| part.is(Tag::Str) && matches!(&*part.text().to_lowercase(), "utf-8" | "utf8" | "r"))
    };
    let (file, options) = match call[0].kids().first().filter(is_file) {
        Some(file) => (file, call.arguments()),
        None if call.word() == "read" && call.arguments().is_empty() => {
            return call[0]
                .kids()
                .first()
                .filter(|opened| opened.is_a(Tag::Op, "opened"))
                .map(|opened| Term::op("text", opened.kids()));
        }
        None => call.arguments().split_first().filter(|(file, _)| is_file(file))?,
    };
    match call.word() {
        _ if !options.iter().all(is_default) || call[0].is(Tag::Name) && call[0].marks().own => None,
        "Path" => Some(file.clone()),
        "open" => Some(Term::op("opened", [file.clone()])),
        "read_text" | "readFileSync" | "readFile" => Some(Term::op("text", [file.clone()])),
        _ => None,
    }
}
