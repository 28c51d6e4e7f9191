//! The many places where a Python project lists what its tests and tools need.

use serde_json::Value;

use crate::detect::folder::Folder;

/// A named list of requirements.
pub(super) struct List {
    pub(super) source: Source,
    pub(super) name: String,
    pub(super) items: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Extra,
    Group,
    File,
    /// A table or section that pip does not read, so each item is passed on its own.
    Other,
}

impl List {
    pub(super) fn find(&self, package: &str) -> Option<&str> {
        self.items.iter().map(String::as_str).find(|item| package_of(item) == package)
    }

    fn is_named(&self, words: &[&str]) -> bool {
        let mut own = self
            .name
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !matches!(*word, "requirements" | "txt" | ""));
        let first = own.next().unwrap_or_default().to_lowercase();
        own.next().is_none() && words.contains(&first.as_str())
    }
}

/// The lists that the tests need: those named for them, or else a development list that holds test tools.
pub(super) fn for_tests(lists: &[List]) -> Vec<&List> {
    let test_tool = |item: &String| regex!("^(pytest|mock|hypothesis|coverage|nose)").is_match(&package_of(item));
    let mut chosen: Vec<_> =
        lists.iter().filter(|list| list.is_named(&["test", "tests", "testing", "testenv"])).collect();
    // tox installs nothing else, so its list is whole if it has the runner.
    let is_whole =
        |list: &&List| list.source != Source::Other || list.name == "testenv" && list.find("pytest").is_some();
    if !chosen.iter().any(is_whole) {
        let development = lists.iter().filter(|list| list.is_named(&["dev", "develop", "development", "default"]));
        chosen.extend(development.filter(|list| list.items.iter().any(test_tool)));
    }
    chosen.extend(lists.iter().filter(|list| list.source == Source::File && list.is_named(&["", "base"])));
    chosen
}

pub(super) fn is_requirement(text: &str) -> bool {
    regex!(r"^[A-Za-z][\w.-]*(\[[\w, -]+\])?\s*([<>=!~]=?\s*[\w.*]+,?\s*)*(;[^{}$]*)?$").is_match(text)
}

pub(super) fn package_of(requirement: &str) -> String {
    regex!(r"^[\w.-]*")
        .find(requirement)
        .map_or_else(String::new, |name| name.as_str().to_lowercase().replace('_', "-"))
}

pub(super) fn lists(folder: &Folder, pyproject: &Value) -> Vec<List> {
    let mut lists = Vec::new();
    let mut add = |source, name: &str, items: Vec<String>| lists.push(List { source, name: name.into(), items });
    let tool = &pyproject["tool"];
    for (source, table) in [
        (Source::Extra, &pyproject["project"]["optional-dependencies"]),
        (Source::Extra, &tool["poetry"]["extras"]),
        (Source::Extra, &tool["flit"]["metadata"]["requires-extra"]),
        (Source::Group, &pyproject["dependency-groups"]),
        (Source::Other, &tool["pdm"]["dev-dependencies"]),
    ] {
        entries(table).for_each(|(name, items)| add(source, name, strings(items)));
    }
    add(Source::Other, "dev", strings(&tool["uv"]["dev-dependencies"]));
    for (name, environment) in entries(&tool["hatch"]["envs"]) {
        let items = [strings(&environment["dependencies"]), strings(&environment["extra-dependencies"])].concat();
        add(Source::Other, name.trim_start_matches("hatch-"), items);
    }
    // Poetry has its own way of writing versions, so only the names carry over.
    let poetry = entries(&tool["poetry"]["group"]).map(|(name, group)| (name.as_str(), &group["dependencies"]));
    for (name, table) in poetry.chain([("dev", &tool["poetry"]["dev-dependencies"])]) {
        let everywhere = entries(table)
            .filter(|(_, rule)| ["python", "markers", "platform", "path", "git"].iter().all(|key| rule[key].is_null()));
        add(Source::Other, name, everywhere.map(|(package, _)| package.clone()).collect());
    }

    let setup = folder.text("setup.py");
    let quoted = |text: &str| {
        regex!(r#""([^"\n]+)"|'([^'\n]+)'"#)
            .captures_iter(text)
            .map(|found| found.extract::<1>().1[0].to_owned())
            .collect()
    };
    if setup.contains("extras_require") {
        for found in
            regex!(r#"["'](tests?|testing|dev)["']\s*:\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])?"#).captures_iter(&setup)
        {
            add(Source::Extra, &found[1], quoted(found.get(2).map_or("", |list| list.as_str())));
        }
    }
    if let Some(found) =
        regex!(r"(?i)\btests?_require(?:s|ments)?\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*\])").captures(&setup)
    {
        add(Source::Other, "test", quoted(&found[1]));
    }
    let (setup_cfg, tox) = (folder.text("setup.cfg"), folder.text("tox.ini"));
    options(&setup_cfg, "options.extras_require")
        .into_iter()
        .for_each(|(name, items)| add(Source::Extra, &name, items));
    let option = |text, section, key| options(text, section).into_iter().find(|it| it.0 == key).unwrap_or_default().1;
    add(Source::Other, "test", option(&setup_cfg, "options", "tests_require"));
    add(Source::Other, "testenv", option(&tox, "testenv", "deps"));
    add(Source::Other, "testenv", strings(&tool["tox"]["env_run_base"]["deps"]));

    let file = regex!(r"^(?:(?:tests?/)?(?:\w+[-_])?requirements(?:[-_.]\w+)?|requirements/[\w-]+)\.txt$");
    for name in folder.files().filter(|name| file.is_match(name)) {
        add(
            Source::File,
            name,
            folder.text(name).lines().map(|line| line.split([' ', '#']).next().unwrap_or_default().into()).collect(),
        );
    }

    for list in &mut lists {
        list.items.retain(|item| is_requirement(item));
    }
    lists.retain(|list| list.source != Source::Other || !list.items.is_empty());
    lists
}

pub(super) fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

pub(super) fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}

/// The options of one section of an INI file, each with its lines.
pub(super) fn options(text: &str, section: &str) -> Vec<(String, Vec<String>)> {
    let lines = text.lines().skip_while(|line| line.trim() != format!("[{section}]")).skip(1);
    let mut options: Vec<(String, Vec<String>)> = Vec::new();
    for line in lines.take_while(|line| !line.starts_with('[')).map(|line| line.split('#').next().unwrap_or_default()) {
        let mut value = line;
        if let Some((key, rest)) = line.split_once('=').filter(|_| !line.starts_with([' ', '\t'])) {
            options.push((key.trim().into(), Vec::new()));
            value = rest;
        }
        options.last_mut().into_iter().for_each(|(_, items)| items.push(value.trim().into()));
    }
    options
}
