//! Any other runner, through the report that its command writes: JUnit XML, NUnit XML, TRX or TAP.

mod compiler;
pub(crate) mod junit;
mod nunit;
mod prove;
mod tap;
mod trx;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use globset::GlobBuilder;
use walkdir::WalkDir;

use crate::Ecosystem;
use crate::run::Runner;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::Setup;

pub(crate) use compiler::compile_errors;

/// What `report` is set to when the command prints its report.
const OUTPUT: &str = "-";

pub(crate) struct Reports {
    /// A path or glob, from the component's folder.
    pattern: String,
    /// Whether the configuration names it, so that it has to appear.
    named: bool,
    /// The files that were there before the run. A report that is committed, or left by another run, proves nothing.
    stale: HashMap<PathBuf, Stale>,
    armed: SystemTime,
}

/// How far a file system's clock may lag.
const LAG: Duration = Duration::from_secs(2);

struct Stale {
    written: SystemTime,
    text: String,
}

impl Reports {
    pub(crate) fn named(pattern: &str) -> Self {
        Self { pattern: pattern.into(), named: true, stale: HashMap::new(), armed: SystemTime::now() }
    }

    /// For a runner that the command may not start.
    pub(crate) fn if_written(pattern: &str) -> Self {
        Self { named: false, ..Self::named(pattern) }
    }

    /// Each file that the run wrote, with the text that is new in it.
    pub(crate) fn written(&self, context: &Context) -> Vec<(PathBuf, String)> {
        let fresh = |(path, written): (PathBuf, SystemTime)| {
            let text = read_text(&path).unwrap_or_default();
            // A file keeps its time when it is moved, linked or restored from a cache.
            let is_moved = self.stale.values().any(|stale| stale.written == written && stale.text == text);
            let added = self.stale.get(&path).and_then(|stale| text.strip_prefix(&stale.text));
            let added = added.filter(|added| !added.is_empty()).unwrap_or(&text);
            (!is_moved && written + LAG >= self.armed).then(|| (path, added.to_owned()))
        };
        self.find(context).unwrap_or_default().into_iter().filter_map(fresh).collect()
    }

    /// Each file, and when it was last written.
    fn find(&self, context: &Context) -> io::Result<Vec<(PathBuf, SystemTime)>> {
        let glob = GlobBuilder::new(&self.pattern).literal_separator(true).build().map_err(|error| {
            io::Error::new(io::ErrorKind::InvalidInput, format!("correct `report` in proofrun.toml: {error}"))
        })?;
        let (glob, parts) = (glob.compile_matcher(), self.pattern.split('/').collect::<Vec<_>>());
        let fixed: Vec<_> = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let depth = if self.pattern.contains("**") { usize::MAX } else { parts.len() };
        // Links are not followed, since one may lead out of the tree.
        let walk = WalkDir::new(&context.dir).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| match fixed.get(entry.depth() - 1) {
            Some(part) => entry.file_name() == **part,
            None => entry.file_name() != ".git" && !Ecosystem::is_package_folder(entry.file_name()),
        });
        let stamps = entries.flatten().filter_map(|entry| {
            let found = entry.metadata().ok().filter(|found| found.is_file())?;
            let matches = glob.is_match(entry.path().strip_prefix(&context.dir).ok()?);
            matches.then_some((entry.into_path(), found.modified().ok()?))
        });
        Ok(stamps.collect())
    }
}

impl Runner for Reports {
    fn arm(&mut self, context: &Context, _: &mut Setup) -> io::Result<()> {
        let stale = |(path, written): (PathBuf, _)| {
            (path.clone(), Stale { written, text: read_text(&path).unwrap_or_default() })
        };
        self.stale = self.find(context)?.into_iter().map(stale).collect();
        Ok(())
    }

    fn read(&self, context: &Context, log: &Path) -> Vec<Session> {
        if self.pattern == OUTPUT {
            return vec![parse(context, &read_text(log).unwrap_or_default())];
        }
        let sessions: Vec<_> = self.written(context).iter().map(|(_, text)| parse(context, text)).collect();
        if sessions.is_empty() && self.named {
            return vec![Session { gaps: vec![format!("{} was not written", self.pattern)], ..Session::new("report") }];
        }
        sessions
    }
}

/// In a command's output, the XML may stand among other lines.
fn parse(context: &Context, text: &str) -> Session {
    let is_tap = !text.trim_start().starts_with('<') && regex!(r"(?m)^(TAP version \d+|1\.\.\d+)").is_match(text);
    let Some(root) = regex!(r"<(testsuites?|test-results|test-run|TestRun)[\s>/]").captures(text).filter(|_| !is_tap)
    else {
        return prove::read(context, text).unwrap_or_else(|| tap::read(context, text));
    };
    let closing = format!("</{}>", &root[1]);
    let xml = &text[root.get_match().start()..];
    let xml = xml.rfind(&closing).map_or(xml, |end| &xml[..end + closing.len()]);
    if &root[1] == "TestRun" {
        trx::read(xml)
    } else if root[1].starts_with("test-") {
        nunit::read(context, xml)
    } else {
        junit::read(context, &context.dir, xml, "JUnit report")
    }
}
