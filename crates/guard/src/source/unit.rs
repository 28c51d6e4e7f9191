//! A file of code, read once for all the rules.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::shape::{Place, Shape, bound, visit};
use super::special::Usage;
use super::value::Constants;
use crate::lower::{lower, lower_shipped};
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term};
use crate::trace::name_of;
use crate::{Kind, Snapshot};

pub(super) struct Unit {
    pub(super) path: String,
    pub(super) kind: Kind,
    pub(super) language: Language,
    pub(super) parsed: Parsed,
    /// In a source file, everything but its inline tests.
    pub(super) root: Term,
    pub(super) functions: Vec<Function>,
    pub(super) constants: Constants,
    /// What a name stands for, such as `os.environ` for `env`.
    aliases: HashMap<String, String>,
    /// Places in `functions`: by name, by digest and line, and by each word that the function uses.
    by_name: HashMap<String, Vec<usize>>,
    by_term: HashMap<(u64, u32), usize>,
    by_word: OnceCell<HashMap<String, BTreeSet<usize>>>,
    /// Each declared name, and whether it is a variable somewhere, as opposed to a parameter, an import or a class.
    declared: OnceCell<HashMap<String, bool>>,
    /// For the digest of a function, what its names are given.
    locals: RefCell<HashMap<u64, Rc<Locals>>>,
}

/// For each name, the values that it is given, in the order of the text.
pub(super) type Locals = HashMap<String, Vec<Term>>;

/// A function that has a name, its own or that of what holds it.
pub(super) struct Function {
    pub(super) name: String,
    /// The class or type whose method it is.
    pub(super) owner: Option<String>,
    pub(super) term: Term,
    /// Less the receiver.
    pub(super) parameters: Vec<Term>,
    pub(super) line: u32,
    /// What it has been found to do with each name.
    pub(super) usages: RefCell<HashMap<String, Usage>>,
}

impl Function {
    pub(super) fn body(&self) -> &Term {
        &self.term[1]
    }

    pub(super) fn inputs(&self) -> Vec<&str> {
        self.parameters.iter().flat_map(bound).collect()
    }

    fn at(place: Place, language: Language) -> Option<Self> {
        let holder = place.parent().filter(|_| place.term.is(Tag::Func))?;
        let held = matches!(holder.tag(), Tag::Let | Tag::Assign | Tag::Pair).then(|| holder[0].text());
        let name = held.filter(|name| *name != "default" || place.term.text().is_empty()).unwrap_or(place.term.text());
        let owner = place
            .around
            .iter()
            .rfind(|outer| matches!(outer.tag(), Tag::Class | Tag::Func))
            .filter(|outer| outer.is(Tag::Class));
        let declared = place.term[0].kids();
        let has_receiver = declared.first().is_some_and(|first| {
            matches!(first[0].text(), "self" | "cls") || (language == Language::Go && owner.is_some())
        });
        (!name.is_empty()).then(|| Self {
            name: name.into(),
            owner: owner.map(|class| class.text().into()),
            term: place.term.clone(),
            parameters: declared[usize::from(has_receiver)..].to_vec(),
            line: place.line(),
            usages: RefCell::default(),
        })
    }
}

impl Unit {
    pub(super) fn read(tree: &dyn Snapshot, path: &str, kind: Kind) -> Option<Self> {
        // Python runs the `import` lines of a `.pth` file when it starts.
        let language = Language::of(path).or(path.ends_with(".pth").then_some(Language::Python))?;
        let parsed = Parsed::new(language, tree.text(path)?);
        let root = if kind == Kind::Source { lower_shipped(&parsed) } else { lower(&parsed, true) };
        let (mut functions, mut aliases) = (Vec::new(), HashMap::new());
        visit(&root, |place| {
            functions.extend(Function::at(place, language));
            if let Some((target, value)) = place.term.binding() {
                alias(&mut aliases, target, value);
            }
        });
        let constants = Constants::of(&root);
        let (mut by_name, mut by_term) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (place, Function { name, term, .. }) in functions.iter().enumerate() {
            by_name.entry(name.clone()).or_default().push(place);
            by_term.entry((term.digest(), term.marks().line)).or_insert(place);
        }
        let (path, (by_word, declared, locals)) = (path.into(), Default::default());
        Some(Self {
            path,
            kind,
            language,
            parsed,
            root,
            functions,
            constants,
            aliases,
            by_name,
            by_term,
            by_word,
            declared,
            locals,
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.parsed.source
    }

    /// A chain's path, with its first name replaced by what it was imported or assigned as.
    pub(super) fn meaning(&self, chain: &Term) -> String {
        resolve(&self.aliases, chain)
    }

    /// Whether a name stands for a module, or for a part of one.
    pub(super) fn is_alias(&self, name: &str) -> bool {
        self.aliases.contains_key(name)
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.declared().contains_key(name)
    }

    pub(super) fn has_variable(&self, name: &str) -> bool {
        self.declared().get(name) == Some(&true)
    }

    fn declared(&self) -> &HashMap<String, bool> {
        self.declared.get_or_init(|| {
            let mut declared = HashMap::new();
            for part in self.root.parts().filter(|part| matches!(part.tag(), Tag::Let | Tag::Param | Tag::For)) {
                let is_variable = part.is(Tag::Let) && !part[1].root().is(Tag::Import) && !part[1].is(Tag::Class);
                bound(&part[0]).into_iter().for_each(|name| *declared.entry(name.into()).or_default() |= is_variable);
            }
            declared
        })
    }

    pub(super) fn locals(&self, function: &Term) -> Rc<Locals> {
        let find = || {
            let mut locals = Locals::new();
            let given = function
                .parts()
                .filter_map(|part| if part.is(Tag::Matches) { Some((&part[1], &part[0])) } else { part.binding() });
            for (target, value) in given {
                bound(target).into_iter().for_each(|name| locals.entry(name.into()).or_default().push(value.clone()));
            }
            Rc::new(locals)
        };
        self.locals.borrow_mut().entry(function.digest()).or_insert_with(find).clone()
    }

    pub(super) fn functions_named(&self, name: &str) -> impl Iterator<Item = &Function> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|place| &self.functions[*place])
    }

    pub(super) fn function(&self, name: &str) -> Option<&Function> {
        self.functions_named(name).next()
    }

    pub(super) fn function_of(&self, term: &Term) -> Option<&Function> {
        self.by_term.get(&(term.digest(), term.marks().line)).map(|place| &self.functions[*place])
    }

    /// The innermost named function around a place.
    pub(super) fn function_at(&self, place: Place) -> Option<&Function> {
        place.around.iter().rev().filter(|outer| outer.is(Tag::Func)).find_map(|outer| self.function_of(outer))
    }

    /// The names of `name` and of this file's functions that lead to it in up to three steps.
    pub(super) fn leading_to<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = HashMap::<String, BTreeSet<usize>>::new();
            for (place, function) in self.functions.iter().enumerate() {
                let words = function.term.parts().filter(|part| !part.is(Tag::Call)).map(Term::word);
                for word in words.filter(|word| !word.is_empty()).collect::<HashSet<_>>() {
                    by_word.entry(word.into()).or_default().insert(place);
                }
            }
            by_word
        });
        let (mut names, mut seen, mut start) = (vec![name], HashSet::from([name]), 0);
        for _ in 0..3 {
            let users: BTreeSet<usize> =
                names[start..].iter().filter_map(|name| by_word.get(*name)).flatten().copied().collect();
            start = names.len();
            names.extend(
                users.into_iter().map(|place| self.functions[place].name.as_str()).filter(|name| seen.insert(name)),
            );
        }
        names
    }

    /// Whether a runner loads this file for its tests without any of them asking for it.
    pub(super) fn is_ambient(&self) -> bool {
        let name = name_of(&self.path).to_lowercase();
        let parts = ["conftest", "__init__", "customize", ".pth", "setup", "teardown", "preload", "register", "hooks"];
        self.kind == Kind::Support && name != "setup.py" && parts.iter().any(|part| name.contains(part))
    }

    /// The word by which other files import this one.
    pub(super) fn module(&self) -> &str {
        module_of(&self.path)
    }

    pub(super) fn line(&self, line: u32) -> String {
        line_of(self.text(), line)
    }
}

pub(super) fn module_of(path: &str) -> &str {
    let mut parts = path.rsplit('/');
    let stem = parts.next().and_then(|name| name.split('.').next()).unwrap_or_default();
    if ["__init__", "index", "mod"].contains(&stem) { parts.next().unwrap_or(stem) } else { stem }
}

pub(super) fn line_of(text: &str, line: u32) -> String {
    text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default().trim().chars().take(200).collect()
}

fn resolve(aliases: &HashMap<String, String>, chain: &Term) -> String {
    let path = chain.path();
    let (first, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
    match aliases.get(first).filter(|_| !chain.root().is(Tag::Import)) {
        Some(meaning) => format!("{meaning}{rest}"),
        None => path,
    }
}

fn alias(aliases: &mut HashMap<String, String>, target: &Term, value: &Term) {
    let value = if value.is(Tag::Await) { &value[0] } else { value };
    let imports =
        matches!(value.called(), "__import__" | "import_module" | "getattr") || value.path() == "sys.modules.get";
    let plain =
        value.parts().all(|part| !part.is(Tag::Call) || matches!(part.called(), "__import__" | "import_module"));
    let root = value.root();
    let outside = matches!(root.tag(), Tag::Import | Tag::Path)
        || aliases.contains_key(root.text())
        || ["process", "globalThis", "global"].contains(&root.text());
    if !(imports || (plain && outside && matches!(root.tag(), Tag::Import | Tag::Path | Tag::Name))) {
        return;
    }
    let meaning = match value.arguments() {
        [module, ..] if value.called() == "get" => format!("sys.modules.{}", module.text()),
        _ => resolve(aliases, value),
    };
    // Go's packages go by the last part of their path.
    let meaning = meaning.strip_prefix("runtime/").unwrap_or(&meaning);
    if target.is(Tag::Name) {
        aliases.insert(target.text().into(), meaning.into());
    }
    for pair in target.kids().iter().filter(|pair| target.is(Tag::Record) && pair.is(Tag::Pair)) {
        aliases.insert(pair[1].text().into(), format!("{meaning}.{}", pair[0].text()).replace(".default", ""));
    }
}
