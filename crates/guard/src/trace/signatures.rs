//! The parameters and constants of the code under test, by which `f(1, 0)`, `f(a=ONE)` and `f(1)` are one call.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use crate::lower::lower;
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term, keyword, positional};
use crate::{Change, Kind};

/// Each parameter's name and default.
type Parameters = Vec<(String, Term)>;

/// Of the change's source, since that is what the tests of both sides have to hold for.
pub(crate) struct Signatures<'a> {
    change: &'a Change<'a>,
    sources: OnceCell<Vec<(Language, String, OnceCell<Term>)>>,
    known: RefCell<HashMap<(String, bool), Option<Parameters>>>,
    constants: RefCell<HashMap<String, Option<Term>>>,
}

impl<'a> Signatures<'a> {
    pub(crate) fn new(change: &'a Change<'a>) -> Self {
        Self { change, sources: OnceCell::new(), known: RefCell::default(), constants: RefCell::default() }
    }

    /// The arguments by place as far as that goes, less those that only repeat a default.
    pub(super) fn plain(&self, callee: &Term, arguments: &[Term]) -> Option<Vec<Term>> {
        let callee = callee.kids().first().filter(|_| callee.is_a(Tag::Other, "class")).unwrap_or(callee);
        let (name, is_method) = (callee.word(), callee.is(Tag::Attr));
        let parameters = self
            .known
            .borrow_mut()
            .entry((name.to_owned(), is_method))
            .or_insert_with(|| self.find(name, is_method, 0))
            .clone()?;
        let by_place = positional(arguments);
        if by_place.len() > parameters.len()
            || by_place.iter().any(|given| matches!(given.tag(), Tag::Spread | Tag::Pair))
        {
            return None;
        }
        let mut plain = Vec::new();
        for (place, (name, default)) in parameters.iter().enumerate() {
            let is_default = |given: &&Term| repeats(given, default) || given.is_a(Tag::Null, "undefined");
            if let Some(given) = by_place.get(place).or(keyword(arguments, name)).filter(|given| !is_default(given)) {
                plain.push(if plain.len() == place {
                    given.clone()
                } else {
                    Term::new(Tag::Keyword, name, vec![given.clone()])
                });
            }
        }
        let is_spare = |given: &&Term| {
            given.is(Tag::Keyword) && !parameters.iter().skip(by_place.len()).any(|(name, _)| name == given.text())
        };
        plain.extend(arguments.iter().filter(is_spare).cloned());
        Some(plain)
    }

    /// The name under which a JavaScript module also has what it exports by default.
    pub(super) fn default_export(&self, path: &str) -> Option<String> {
        let text = self.change.head.text(path)?;
        let given = text
            .lines()
            .find_map(|line| line.strip_prefix("module.exports = ").or(line.strip_prefix("export default ")))?;
        let words = given.split(|character: char| !character.is_alphanumeric() && character != '_');
        words
            .into_iter()
            .find(|word| !["async", "function", "class"].contains(word))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
    }

    /// An argument, with the source's constants written out. An expected value is never taken for its constant, which
    /// would agree with the code whatever became of it.
    pub(super) fn spelled_out(&self, argument: &Term) -> Term {
        let constant = |name: &str| {
            let files = self.files(|text| text.contains(name));
            let mut values = files.flat_map(|file| definitions(file, name));
            values.next().filter(|value| value.is_scalar() && values.next().is_none()).cloned()
        };
        argument.rewritten(&|part| {
            let is_named = part.is(Tag::Name) && part.marks().own && part.text().starts_with(char::is_uppercase);
            let name = is_named.then(|| part.text())?;
            self.constants.borrow_mut().entry(name.to_owned()).or_insert_with(|| constant(name)).clone()
        })
    }

    /// The source files whose text is `wanted`.
    fn files(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Term> {
        let sources = self.sources.get_or_init(|| {
            let paths = self.change.head.paths().into_iter();
            let paths = paths.filter(|path| Language::of(path).is_some() && self.change.kind(path) == Kind::Source);
            paths
                .filter_map(|path| Some((Language::of(path)?, self.change.head.text(path)?, OnceCell::new())))
                .collect()
        });
        let holders = sources.iter().filter(move |(_, text, _)| wanted(text));
        holders.map(|(language, text, file)| file.get_or_init(|| lower(&Parsed::new(*language, text.as_str()), true)))
    }

    /// `None` unless all that goes by this name takes the same parameters.
    fn find(&self, name: &str, is_method: bool, depth: u32) -> Option<Parameters> {
        let spellings = ["def", "class", "function", "const"].map(|word| format!("{word} {name}"));
        let holders = self.files(|text| spellings.iter().any(|spelling| text.contains(spelling)));
        let mut all = holders.flat_map(|file| {
            let classes = file.parts().filter(|part| part.is(Tag::Class));
            let methods: Vec<&Term> = classes.flat_map(|class| definitions(class, name)).collect();
            let wanted = move |value: &&Term| {
                matches!(value.tag(), Tag::Func | Tag::Class) && methods.contains(value) == is_method
            };
            definitions(file, name).filter(wanted).map(move |value| {
                let base = value[0].kids().first().filter(|_| value.is(Tag::Class) && depth < 4);
                parameters(value).or_else(|| self.find(base?.root().word(), false, depth + 1))
            })
        });
        let first = all.next()?;
        all.all(|other| other == first).then_some(first)?
    }
}

/// Whether an argument is what its parameter would have been anyway.
fn repeats(given: &Term, default: &Term) -> bool {
    let option = |name| keyword(default.arguments(), name).filter(|_| default.word() == "field");
    let empty = match given.tag() {
        _ if !given.kids().is_empty() || given.marks().object != 0 => None,
        Tag::List if given.text().is_empty() => Some("list"),
        Tag::Record => Some("dict"),
        _ => None,
    };
    let plain = option("default").unwrap_or(default);
    (given == plain && (plain.is_scalar() || empty.is_some()))
        || option("default_factory").is_some_and(|factory| Some(factory.text()) == empty)
}

fn definitions<'t>(within: &'t Term, name: &'t str) -> impl Iterator<Item = &'t Term> {
    within.parts().filter(move |part| part.is(Tag::Let) && part[0].is_a(Tag::Name, name)).map(|part| &part[1])
}

fn parameters(value: &Term) -> Option<Parameters> {
    if value.is(Tag::Func) {
        let given = value[0].kids().iter().skip_while(|parameter| matches!(parameter[0].text(), "self" | "cls"));
        let named = given.take_while(|parameter| parameter[0].is(Tag::Name));
        return Some(named.map(|parameter| (parameter[0].text().to_owned(), parameter[1].clone())).collect());
    }
    let inner: Vec<&Term> = value[1].parts().filter(|part| part.is(Tag::Class)).collect();
    let is_own = |constructor: &&Term| {
        !inner.iter().flat_map(|class| class.parts()).any(|part| std::ptr::eq(part, *constructor))
    };
    let constructor = definitions(value, "__init__").chain(definitions(value, "constructor")).find(is_own);
    if let Some(constructor) = constructor.filter(|constructor| constructor.is(Tag::Func)) {
        return parameters(constructor);
    }
    let lists_fields =
        value[0].kids().iter().chain(value[2].kids()).any(|part| matches!(part.word(), "dataclass" | "NamedTuple"));
    let fields = value[1].kids().iter().flat_map(Term::kids).filter(|statement| statement.is(Tag::Let));
    lists_fields.then(|| fields.map(|field| (field[0].text().to_owned(), field[1].clone())).collect())
}
