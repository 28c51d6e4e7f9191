//! Arms the `cargo` shim, and opens what one call of it left.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::{Binary, compile};
use crate::output::strip_colour;
use crate::run::context::{Context, children, read_text};
use crate::run::session::Session;
use crate::run::setup::{Setup, quote};

pub(crate) fn arm(context: &Context, setup: &mut Setup) -> io::Result<()> {
    setup.shim("cargo", include_str!("probes/cargo.sh"))?;
    setup.program("cargo-binary", include_str!("probes/cargo-binary.sh"))?;
    setup.program("cargo-rustc", include_str!("probes/cargo-rustc.sh"))?;
    let filters = filters(context).unwrap_or_default();
    let (doctests, others): (Vec<_>, Vec<_>) = context.selection.left_out().iter().partition(|name| is_doctest(name));
    // Looking for doctests starts a compiler.
    let needs_no_doctest = !doctests.is_empty() || (has_no_doctest(context) && !filters.is_empty());
    let targets = targets(context).or(needs_no_doctest.then(|| "--tests".into())).unwrap_or_default();
    let skips: Vec<_> = others.iter().map(|name| format!("--skip={name}")).collect();
    setup.file("cargo-left-out", &format!("{}\n", skips.join(" ")))?;
    setup.file("cargo-selection.sh", &format!("targets={}\nfilters={}\n", quote(&targets), quote(&filters)))
}

/// Flags that build the selected files alone, where cargo would find each of them by its place.
fn targets(context: &Context) -> Option<String> {
    if context.selection.names().is_some_and(|names| names.iter().all(|name| is_doctest(name))) {
        return Some("--doc".into());
    }
    let flags = context.selection.files()?.into_iter().map(|file| {
        if let Some(found) = regex!(r"^(|.*/)src/.+\.rs$").captures(file) {
            return (has_no_doctest(context) && is_only_a_library(&context.root.join(&found[1])))
                .then(|| "--lib".into());
        }
        let found = regex!(r"^(|.*/)tests/([\w-]+)(?:\.rs|(/.+)\.rs)$").captures(file)?;
        let (package, name) = (context.root.join(&found[1]), &found[2]);
        let is_target = found.get(3).is_none() || package.join("tests").join(name).join("main.rs").is_file();
        let manifest: toml::Table = read_text(&package.join("Cargo.toml"))?.parse().ok()?;
        let automatic = manifest.get("package")?.get("autotests").and_then(toml::Value::as_bool) != Some(false);
        let declared = manifest.get("test").is_some_and(|targets| targets.to_string().contains(name));
        (is_target && automatic && !declared).then(|| format!("--test {name}"))
    });
    Some(Vec::from_iter(flags.collect::<Option<BTreeSet<String>>>()?).join(" "))
}

fn is_doctest(name: &str) -> bool {
    name.split(' ').next() == Some("doctest")
}

fn has_no_doctest(context: &Context) -> bool {
    context.selection.names().is_some_and(|names| !names.iter().any(|name| is_doctest(name)))
}

/// Whether all tests below a package's `src` are those of its library.
fn is_only_a_library(package: &Path) -> bool {
    let declares_more = |manifest: String| manifest.contains("[[bin]]") || manifest.contains("\"src/");
    package.join("src/lib.rs").is_file()
        && !["src/main.rs", "src/bin"].iter().any(|path| package.join(path).exists())
        && !read_text(&package.join("Cargo.toml")).is_none_or(declares_more)
}

/// libtest matches a filter anywhere in a name, so the last part does for any way of spelling it.
fn filters(context: &Context) -> Option<String> {
    let words = context.selection.names()?.into_iter().map(|name| {
        let last = name.trim_end_matches("()").rsplit("::").next()?.trim_start_matches("doctest ");
        (last != "doctest" && regex!(r"^\w+$").is_match(last)).then_some(last)
    });
    Some(words.collect::<Option<Vec<_>>>()?.join(" "))
}

pub(crate) struct Invocation {
    pub(crate) cwd: PathBuf,
    /// What cargo itself printed, without the output of `binaries`.
    pub(crate) text: String,
    pub(crate) binaries: Vec<Binary>,
    /// Holds the compile errors, and whether cargo ended.
    pub(crate) session: Session,
}

impl Invocation {
    pub(crate) fn open(context: &Context, out: &Path, runner: &'static str) -> Self {
        let cwd = PathBuf::from(read_text(&out.join("cwd")).unwrap_or_default().trim_end());
        let mut text = strip_colour(&read_text(&out.join("text")).unwrap_or_default());
        let binaries: Vec<_> = children(out, "binary").iter().filter_map(|run| Binary::open(context, run)).collect();
        let mut session = Session::new(runner);
        let failed = read_text(&out.join("status")).is_some_and(|status| status.trim() != "0");
        if !out.join("ended").exists() {
            session.gaps.push("was cut off before it finished".into());
        }
        for broken in children(out, "broken") {
            compile::read_broken_target(context, &broken, &mut session);
        }
        if failed && binaries.is_empty() && !regex!(r"(?m)^running \d+ tests?$").is_match(&text) {
            compile::read_failed_build(context, &cwd, &text, &mut session);
        }
        if runner == "cargo test" {
            for binary in binaries.iter().filter(|binary| !binary.text.trim().is_empty()) {
                text = text.replacen(&binary.text, "", 1);
            }
        }
        Self { cwd, text, binaries, session }
    }
}
