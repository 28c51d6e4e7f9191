//! What tox, nox and hatch install and run, as the commands that would do the same by hand.

use std::collections::BTreeSet;

use serde_json::Value;

use super::requirements::{entries, options, package_of, strings};
use crate::Invocation;
use crate::detect::folder::Folder;

pub(super) fn invocations(folder: &Folder, pyproject: &Value) -> Vec<Invocation> {
    let mut found = Vec::new();
    let mut add = |file: &str, job: &str, words: Vec<String>| {
        found.push(Invocation {
            file: format!("{}{file}", folder.prefix),
            job: job.into(),
            words,
            ..Invocation::default()
        })
    };
    let environments = [
        ("tox.ini", tox_ini(&folder.text("tox.ini"))),
        ("tox.toml", tox_toml(&folder.data("tox.toml"))),
        ("pyproject.toml", tox_toml(&pyproject["tool"]["tox"])),
        ("noxfile.py", nox(&folder.text("noxfile.py"))),
        ("hatch.toml", hatch(&folder.data("hatch.toml"))),
        ("pyproject.toml", hatch(&pyproject["tool"]["hatch"])),
    ];
    for (file, environments) in environments {
        for Environment { name, extras, groups, packages, variables, commands } in environments {
            let extras = extras.into_iter().map(|extra| format!(".[{extra}]"));
            let groups = groups.into_iter().map(|group| format!("--group={group}"));
            add(file, &name, words("pip install").into_iter().chain(extras).chain(groups).chain(packages).collect());
            commands.into_iter().for_each(|command| add(file, &name, [variables.clone(), command].concat()));
        }
    }
    found
}

#[derive(Default)]
struct Environment {
    name: String,
    extras: Vec<String>,
    groups: Vec<String>,
    /// Arguments for pip.
    packages: Vec<String>,
    variables: Vec<String>,
    commands: Vec<Vec<String>>,
}

/// A command's words, with the defaults of its placeholders.
fn words(line: &str) -> Vec<String> {
    let line = regex!(r"\{(?:posargs|args)(?::([^{}]*))?\}|\[\]").replace_all(line, "$1");
    let line = regex!(r"\{(?:toxinidir|tox_root|root)\}").replace_all(&line, ".");
    let line = regex!(r"\{env_?python\}").replace_all(&line, "python");
    shlex::split(&regex!(r"\{[^{}]*\}").replace_all(&line, "$$VALUE")).unwrap_or_default()
}

/// A line of `deps` is one requirement, or an option with its value.
fn requirement(line: &str) -> Vec<String> {
    if line.starts_with('-') { words(line) } else { vec![line.into()] }
}

fn tox_ini(text: &str) -> Vec<Environment> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let listed = options(&text, "tox").into_iter().filter(|(key, _)| key.replace('_', "") == "envlist");
    let listed = listed.flat_map(|(_, lines)| lines).collect::<Vec<_>>().join("\n");
    // The factors of the environments that are named for an interpreter, which are those that test.
    let tested = regex!(r"(?:\{[^}]*\}|[^\s,])+").find_iter(&listed).map(|name| name.as_str());
    let factors =
        tested.filter(|name| regex!(r"^\{?py").is_match(name)).flat_map(|name| regex!(r"\w+").find_iter(name));
    let factors: BTreeSet<_> = factors.map(|factor| factor.as_str()).collect();
    let applies = |condition: &str| {
        let mut named = regex!(r"!?[a-zA-Z]\w*").find_iter(condition).map(|factor| factor.as_str());
        let is_listed =
            |factor: &str| factors.contains(factor) || factors.contains(factor.trim_end_matches(char::is_numeric));
        named.any(|factor| factor.starts_with('!') || is_listed(factor) && !regex!(r"^py(py|\d|$)").is_match(factor))
    };
    let environment = |name: &str| {
        let settings = options(&text, name);
        // Each line that applies, and whether it does so in every environment.
        let lines = |keys: &[&str]| -> Vec<(String, bool)> {
            let all = settings.iter().filter(|(key, _)| keys.contains(&key.as_str())).flat_map(|(_, lines)| lines);
            let line = |line: &String| match regex!(r"^([\w!{},. -]+): +(.*)").captures(line) {
                Some(found) => applies(&found[1]).then(|| (found[2].to_owned(), false)),
                None => Some((line.clone(), true)),
            };
            all.filter(|line| !line.is_empty()).filter_map(line).collect()
        };
        let names = |key| lines(&[key]).iter().flat_map(|(line, _)| words(&line.replace(',', " "))).collect();
        // Environments that each pin another version of a package agree only on its name.
        let package = |(line, always): (String, bool)| match always || line.starts_with('-') {
            true => requirement(&line),
            false => vec![if line.contains("://") { line } else { package_of(&line) }],
        };
        let variables = lines(&["setenv", "set_env"]).into_iter().filter(|(_, always)| *always);
        let mut commands = lines(&["commands"]);
        commands.sort_by_key(|(_, always)| !always);
        Environment {
            name: name.into(),
            extras: names("extras"),
            groups: names("dependency_groups"),
            packages: lines(&["deps"]).into_iter().flat_map(package).collect(),
            variables: variables.map(|(line, _)| words(&regex!(" *= *").replace(&line, "=")).join(" ")).collect(),
            commands: commands.iter().map(|(line, _)| words(line)).collect(),
        }
    };
    regex!(r"(?m)^\[(testenv[^\]]*)\]").captures_iter(&text).map(|found| environment(&found[1])).collect()
}

fn variables(table: &Value) -> Vec<String> {
    entries(table).filter_map(|(name, value)| Some(format!("{name}={}", words(value.as_str()?).join(" ")))).collect()
}

fn tox_toml(tox: &Value) -> Vec<Environment> {
    if let Some(text) = tox["legacy_tox_ini"].as_str() {
        return tox_ini(text);
    }
    let word = |word: &Value| match word.as_str() {
        Some(word) if word.contains('{') => words(word),
        Some(word) => vec![word.into()],
        None => strings(&word["default"]),
    };
    let command = |command: &Value| command.as_array().into_iter().flatten().flat_map(word).collect();
    let named = entries(&tox["env"]).map(|(name, table)| (name.as_str(), table));
    let all = [("testenv", &tox["env_run_base"])].into_iter().chain(named).filter(|(_, table)| table.is_object());
    all.map(|(name, table)| Environment {
        name: name.into(),
        extras: strings(&table["extras"]),
        groups: strings(&table["dependency_groups"]),
        packages: strings(&table["deps"]).iter().flat_map(|line| requirement(line)).collect(),
        variables: variables(&table["set_env"]),
        commands: table["commands"].as_array().into_iter().flatten().map(command).collect(),
    })
    .collect()
}

/// A noxfile is a program, so only what its calls spell out is read.
fn nox(text: &str) -> Vec<Environment> {
    let literals = |arguments: &str| -> Vec<String> {
        let tokens = regex!(r#""[^"\n]*"|'[^'\n]*'|\w+ *=|dependency_groups\("#).find_iter(arguments);
        let positional = tokens.map(|token| token.as_str()).take_while(|token| token.starts_with(['"', '\'']));
        positional.map(|token| token[1..token.len() - 1].replace('{', "$")).collect()
    };
    let session = |body: &str| {
        let calls = |method: &str| -> Vec<Vec<String>> {
            let starts = body.match_indices(method).map(|(at, _)| &body[at + method.len()..]);
            let arguments = starts.filter_map(|rest| regex!(r#"^(?:"[^"\n]*"|[^()]|\([^()]*\))*"#).find(rest));
            arguments.map(|found| literals(found.as_str())).collect()
        };
        Environment {
            name: body.split('(').next().unwrap_or_default().into(),
            groups: calls("dependency_groups(").concat(),
            packages: calls(".install(").concat(),
            commands: [calls(".run_install("), calls(".run(")].concat(),
            ..Environment::default()
        }
    };
    text.split("\ndef ").skip(1).map(session).collect()
}

fn hatch(hatch: &Value) -> Vec<Environment> {
    let environment = |(name, table): (&String, &Value)| {
        let scripts =
            entries(&table["scripts"]).flat_map(|(_, it)| it.as_str().map_or(strings(it), |it| vec![it.into()]));
        let mut commands: Vec<_> = scripts.map(|line| words(&line)).collect();
        if name == "hatch-test" {
            commands.push([words("pytest"), strings(&table["default-args"])].concat());
        }
        Environment {
            name: name.clone(),
            extras: strings(&table["features"]),
            groups: strings(&table["dependency-groups"]),
            packages: [strings(&table["dependencies"]), strings(&table["extra-dependencies"])].concat(),
            variables: variables(&table["env-vars"]),
            commands,
        }
    };
    entries(&hatch["envs"]).map(environment).collect()
}
