//! Resolves imports. Test code is loaded and looked into. A name of the code under test is known by that name alone,
//! so that it is the same however it is imported and wherever it moves.

use super::event::Site;
use super::files::{folder_of, join};
use super::machine::{Flow, Machine, Module, handle, own};
use crate::Kind;
use crate::syntax::Language;
use crate::term::{Tag, Term};

pub(super) const PRIMITIVES: &[&str] =
    &["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize", "f32", "f64", "char"];
/// Libraries that go by two names.
const ALIASES: &[(&str, &str)] = &[("unittest2", "unittest"), ("@jest/globals", "jest"), ("bun:test", "test")];

impl Machine<'_> {
    pub(super) fn import(&mut self, specifier: &str) -> Term {
        let from = self.site.file.clone();
        match self.language {
            Language::Python => self.python_module(&from, specifier).unwrap_or_else(|| {
                let mut parts = specifier.trim_start_matches('.').split('.');
                let top = outside(parts.next().unwrap_or_default());
                parts.fold(top, |module, part| self.member(module, part))
            }),
            Language::Go => match self.files.go_package(&from, specifier) {
                Some(folder) => {
                    self.load_package(&folder);
                    self.project_module(specifier.rsplit('/').next().unwrap_or_default(), folder, None)
                }
                None => outside(specifier.rsplit('/').next().unwrap_or_default()),
            },
            Language::Rust if !specifier.ends_with(".rs") => own(Term::name(specifier)),
            Language::Rust | Language::PowerShell => {
                self.project_module(specifier, join(folder_of(&from), specifier), None)
            }
            _ if specifier.starts_with('.') => {
                let path = self.files.script_module(&from, specifier);
                self.script_module(path.unwrap_or_else(|| join(folder_of(&from), specifier)))
            }
            _ => match self.files.aliased_module(&from, specifier) {
                Some(path) => self.script_module(path),
                None => outside(specifier.trim_start_matches("node:")),
            },
        }
    }

    fn script_module(&mut self, path: String) -> Term {
        if self.files.kind(&path) == Kind::Golden {
            let file = Term::other("file", [Term::string(self.files.moved.get(&path).unwrap_or(&path))]);
            return path.ends_with(".json").then(|| self.unshared_json(&file)).flatten().unwrap_or(file);
        }
        let stem = path.rsplit_once('.').map_or(&*path, |(stem, _)| stem);
        let stem = stem.strip_suffix("index").unwrap_or(stem).trim_end_matches('/');
        let name = stem.rsplit('/').next().filter(|name| !["src", "lib", "dist"].contains(name)).unwrap_or_default();
        self.project_module(&format!("./{name}"), path.clone(), None)
    }

    fn python_module(&mut self, from: &str, dotted: &str) -> Option<Term> {
        let path = self.files.python_module(from, dotted)?;
        let name = dotted.rsplit('.').next().unwrap_or(dotted);
        Some(self.project_module(name, path, Some((dotted.to_owned(), from.to_owned()))))
    }

    fn project_module(&mut self, name: &str, path: String, dotted: Option<(String, String)>) -> Term {
        let scope = self.load(&path);
        self.modules.push(Module { path, dotted, scope });
        handle(own(Term::name(name)), self.modules.len())
    }

    fn module_of(&self, value: &Term) -> Option<&Module> {
        self.modules.get((value.marks().handle as usize).checked_sub(1).filter(|_| value.is(Tag::Name))?)
    }

    pub(super) fn default_export(&self, module: &Term) -> Option<Term> {
        Some(own(Term::name(&self.files.signatures?.default_export(&self.module_of(module)?.path)?)))
    }

    pub(super) fn module_scope(&self, value: &Term) -> Option<usize> {
        self.module_of(value)?.scope
    }

    /// Follows a file of test code, once, and gives its scope.
    pub(super) fn load(&mut self, path: &str) -> Option<usize> {
        if let Some(scope) = self.loaded.get(path) {
            return Some(*scope);
        }
        let body =
            self.files.is_test_code(path).then(|| self.files.lowered(path)).flatten().filter(|_| self.depth < 48)?;
        let scope = self.new_scope(None);
        self.loaded.insert(path.to_owned(), scope);
        let collects = self.collecting && self.files.kind(path) != Kind::Test && self.language.is_script();
        self.follow(path, &body, scope, collects);
        Some(scope)
    }

    /// Follows a Go package that is there for tests.
    fn load_package(&mut self, folder: &str) {
        let files = self.files;
        let helpers: Vec<&str> = files
            .paths
            .in_folder(folder)
            .filter(|path| path.ends_with(".go") && files.kind(path) == Kind::Support)
            .collect();
        if helpers.is_empty() || self.loaded.contains_key(folder) {
            return;
        }
        let scope = self.new_scope(None);
        self.loaded.insert(folder.to_owned(), scope);
        for (path, body) in helpers.into_iter().filter_map(|path| Some((path, files.lowered(path)?))) {
            self.follow(path, &body, scope, false);
        }
    }

    pub(super) fn follow(&mut self, path: &str, body: &Term, scope: usize, collects: bool) {
        self.read.insert(path.to_owned());
        let site = std::mem::replace(&mut self.site, Site { file: path.into(), line: 1 });
        let saved =
            (std::mem::replace(&mut self.collecting, collects), std::mem::take(&mut self.guards), self.origin.clone());
        self.depth += 4;
        self.in_scope(scope, |machine| machine.exec(body));
        self.depth -= 4;
        (self.site, self.flow) = (site, Flow::Next);
        (self.collecting, self.guards, self.origin) = saved;
    }

    /// What a module of the project has under that name.
    pub(super) fn export(&mut self, value: &Term, name: &str) -> Term {
        let Some(module) = self.module_of(value).cloned() else { return value.clone().attr(name) };
        if let Some(scope) = module.scope {
            if let Some(found) = self.get(scope, name) {
                return found;
            }
            if let Some(whole) = self
                .get(scope, "default")
                .filter(|whole| whole.marks().handle != value.marks().handle || !whole.is(Tag::Name))
            {
                return self.member(whole, name);
            }
        }
        if name == "default" {
            return value.clone();
        }
        let inner = module.dotted.and_then(|(dotted, from)| {
            let separator = if dotted.ends_with('.') { "" } else { "." };
            self.python_module(&from, &format!("{dotted}{separator}{name}"))
        });
        inner.unwrap_or_else(|| {
            self.origins.insert(name.to_owned(), module.path);
            own(Term::name(name))
        })
    }

    /// The target of a patch that is given as text. It is the project's own if one of its files defines it.
    pub(super) fn dotted(&mut self, path: &str) -> Term {
        let mut parts = path.split('.');
        let mut value = self.import(parts.next().unwrap_or_default());
        for part in parts {
            let module = self.module_of(&value).and_then(|module| self.files.snapshot.text(&module.path));
            let imported = module.is_some_and(|text| {
                text.lines().any(|line| line.strip_prefix("import ").is_some_and(|name| name.trim() == part))
            });
            value = if imported { outside(part) } else { self.member(value, part) };
        }
        value
    }

    pub(super) fn import_all(&mut self, module: &Term) {
        let file = (module.is(Tag::Path)).then(|| self.files.rust_module(&self.site.file, module.word())).flatten();
        let module = self.eval(module);
        let scope = self.module_scope(&module).or_else(|| self.load(&file?));
        for (name, value) in scope.map(|scope| self.names(scope)).unwrap_or_default() {
            // In Rust a name that the module defines itself wins over one that a glob brings.
            if self.language != Language::Rust || self.get(self.scope, &name).is_none() {
                self.set(self.scope, &name, value);
            }
        }
    }

    /// A Rust path. The modules that lead to an item are dropped, and the types are kept.
    pub(super) fn path(&mut self, segments: &[Term]) -> Term {
        let Some((first, rest)) = segments.split_first() else { return Term::nothing() };
        let bound = self.eval(first);
        let library = matches!(first.text(), "std" | "core" | "alloc");
        let mut value = match bound.tag() {
            _ if library => Term::name(first.text()),
            Tag::Name | Tag::Type | Tag::Attr | Tag::Op => bound,
            _ if rest.is_empty() || !first.is(Tag::Name) => bound,
            _ => own(first.clone()),
        };
        for segment in rest {
            let name = segment.text();
            let is_module = value.is(Tag::Name)
                && !value.text().starts_with(char::is_uppercase)
                && !PRIMITIVES.contains(&value.text());
            if is_module && value.marks().handle == 0 && value.marks().own {
                let nearby =
                    matches!(value.text(), "super" | "self" | "crate").then(|| self.lookup(self.scope, name)).flatten();
                if let Some(found) = nearby {
                    value = found;
                    continue;
                }
                if let Some(file) = self.files.rust_module(&self.site.file, value.text()) {
                    value = self.project_module(value.text(), file, None);
                }
            }
            value = match is_module && value.marks().handle == 0 {
                true if value.marks().own => self.free(name),
                true => Term::name(name),
                false => self.member(value, name),
            };
        }
        value
    }

    /// Gives an inline Rust module a name that paths can go through.
    pub(super) fn name_module(&mut self, name: &str, scope: usize) {
        self.modules.push(Module { path: self.site.file.to_string(), dotted: None, scope: Some(scope) });
        self.set(self.scope, name, handle(own(Term::name(name)), self.modules.len()));
    }
}

fn outside(name: &str) -> Term {
    Term::name(ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, usual)| usual))
}
