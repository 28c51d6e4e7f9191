//! Paths, data files and the clock, so that a test is the same however it finds and reads them.

use super::event::Event;
use super::machine::Machine;
use crate::lower::lower;
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term, positional};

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

    /// What a JSON file holds that only this side has. The other may have the same table in a test.
    pub(super) fn unshared_json(&mut self, file: &Term) -> Option<Term> {
        let parsed = Parsed::new(Language::JavaScript, format!("({})", self.unshared_text(file)?));
        let value = lower(&parsed, true).kids().first()?.clone();
        Some(self.eval(&value))
    }

    pub(super) fn unshared_text(&self, file: &Term) -> Option<String> {
        let path = file.kids().first().filter(|_| file.is_a(Tag::Other, "file"))?.text();
        let text = self.files.unshared.contains(path).then(|| self.files.snapshot.text(path))??;
        self.files.looked_into.borrow_mut().insert(path.to_owned());
        Some(text)
    }

    pub(super) fn data_call(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let owner = callee.kids().first().map(Term::word);
        let of_paths = matches!(owner, Some("path" | "filepath"));
        let is_temporary = |path: &Term| {
            path.is_a(Tag::Name, "tmp_path") || (path.is_a(Tag::Op, "/") && path[0].is_a(Tag::Name, "tmp_path"))
        };
        match (callee.word(), arguments) {
            // In Rust, a name from another crate is not told from the project's own.
            ("tempdir", []) if self.language == Language::Rust => Some(self.temporary_folder()),
            ("new", prefix) if owner == Some("TempDir") && prefix.iter().all(Term::is_literal) => {
                Some(self.temporary_folder())
            }
            _ if callee.marks().own => None,
            ("loads" | "load" | "parse", [read]) if matches!(read.text(), "text" | "opened") && read.is(Tag::Op) => {
                self.unshared_json(&read[0])
            }
            ("Date", [instant]) if self.language.is_script() && self.is_now(instant) => Some(callee.clone().call([])),
            ("TemporaryDirectory" | "mkdtemp", []) => Some(self.temporary_folder()),
            ("str" | "Path", [path]) if is_temporary(path) => Some(path.clone()),
            ("join", [folder, names @ ..]) if of_paths && is_temporary(folder) => {
                Some(names.iter().fold(folder.clone(), |path, name| super::fold(Term::op("/", [path, name.clone()]))))
            }
            _ => None,
        }
    }

    /// Whether a value is a reading of JavaScript's clock that nothing else has had a chance to alter. A date made from it is one too.
    fn is_now(&self, instant: &Term) -> bool {
        let clock = Term::name("Date");
        let date = clock.clone().call([]);
        let readings = [clock.attr("now").call([]), date.clone().attr("getTime").call([]), date];
        let objects: Vec<u32> = instant.parts().map(|part| part.marks().object).filter(|object| *object != 0).collect();
        let alters = |event: &Event| {
            !readings.contains(&event.term) && event.term.parts().any(|part| objects.contains(&part.marks().object))
        };
        readings.contains(instant) && !instant.marks().own && !self.events.iter().any(alters)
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

/// A call that opens, reads or writes a text file, less the mode and encoding that it would have had anyway.
pub(super) fn usual_options(call: &Term) -> Option<Term> {
    let is_open = call[0].is_a(Tag::Name, "open") && !call[0].marks().own;
    let of_path = call[0].is(Tag::Attr) && matches!(call.word(), "read_text" | "write_text") && !call[0].marks().own;
    if !is_open && !of_path {
        return None;
    }
    let is_one_of =
        |value: &Term, texts: [&str; 2]| value.is(Tag::Str) && texts.contains(&&*value.text().to_lowercase());
    let given = positional(call.arguments()).len();
    let is_usual = |place: usize, option: &Term| match option.tag() {
        Tag::Keyword if option.text() == "encoding" => is_one_of(&option[0], ["utf-8", "utf8"]),
        Tag::Keyword => option.text() == "mode" && is_one_of(&option[0], ["r", "rt"]),
        _ => is_open && place == 1 && given == 2 && is_one_of(option, ["r", "rt"]),
    };
    let kept = call.arguments().iter().enumerate().filter(|(place, option)| !is_usual(*place, option));
    let plain = call[0].clone().call(kept.map(|(_, option)| option.clone()));
    (plain != *call).then_some(plain)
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
